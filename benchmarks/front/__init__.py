"""Trade-offs under crashes, against peers."""
