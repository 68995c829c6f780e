def layers(chart, kind):
    return [layer for facet in chart.facets for layer in facet.layers if isinstance(layer, kind)]
