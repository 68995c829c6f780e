"""Limits, ticks and label positions, worked out once for the window and for exported figures.

Lengths are in the renderer's own unit: pixels in the window, points in a figure.
"""
