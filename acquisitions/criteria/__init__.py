"""Criteria that score candidates for a map. Each is the function of its name, in the file of its name."""

CRITERIA = ("archissur", "mixed", "smocu", "entropy", "pof", "aes")
"""Those that `strategy` may name. `auto` uses `look_ahead`."""
