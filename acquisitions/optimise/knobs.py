T: dict = {"occam": 0, "bonus": 0}
