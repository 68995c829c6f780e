"""The report's plots, as SVG that is written directly.

A report has thirty or more. Through Matplotlib they would take three times as long as the whole
analysis. The layout is that of an exported figure, from `charts.layout`.
"""
