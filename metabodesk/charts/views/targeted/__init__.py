"""Calibration, controls and dilution series."""
