"""Numbers and tables in the files that solvers and people write."""
