"""Working studies, one to a folder, that `shoalmap init` copies."""
