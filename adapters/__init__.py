"""Run one point and say what happened."""
