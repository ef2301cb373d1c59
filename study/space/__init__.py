"""The inputs, and the unit cube on which the models see them."""
