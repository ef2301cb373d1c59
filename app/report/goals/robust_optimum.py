"""The best design is shown on the same figure as a robust region."""

from shoalmap.report.goals.robust_region import figures

__all__ = ["figures"]
