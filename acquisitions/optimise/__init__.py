"""Optimisation under hidden constraints."""
