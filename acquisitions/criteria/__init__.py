"""Criteria that choose points for mapping the feasible region."""
