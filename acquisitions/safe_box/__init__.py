"""The largest ranges of the inputs that are safe together, and their test on fresh runs."""
