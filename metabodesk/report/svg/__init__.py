"""The report's plots, as SVG that is written directly.

A report has thirty or more. Through Matplotlib they would take three times as long as the whole
analysis. Limits, ticks and label places come from `charts.layout`, as in every renderer.
"""
