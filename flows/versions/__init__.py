"""Versions of the simulator, so that their results never mix unnoticed."""
