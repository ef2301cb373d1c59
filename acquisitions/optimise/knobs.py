T: dict = {"loo": 1, "bonus": 0, "damp": 0.5, "blame": "hard"}
