"""Optimising under hidden constraints, against NOMAD and COBYQA: `python -m benchmarks.optimise`."""
