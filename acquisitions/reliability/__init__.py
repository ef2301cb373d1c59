"""Integrals of the models over uncertain inputs. A scenario is a standard normal score for each such input."""
