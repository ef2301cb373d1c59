"""The `command` adapter."""
