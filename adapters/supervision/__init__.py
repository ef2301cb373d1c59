"""Carry out one attempt exactly once, and say what happened."""
