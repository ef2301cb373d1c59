"""Models near one point: quadratics of the outputs, and facets of the crash border."""
