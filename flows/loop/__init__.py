"""The loop that every goal and interface shares."""
