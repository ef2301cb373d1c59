"""Figures measured outside this benchmark, at each problem's checkpoints."""

BEST_PEER = {
    "branin": (0.50, 0.028),
    "hosaki": (1.15, 0.98, 0.23),
    "nowacki": (0.24, 0.114, 0.008),
    "hartmann6": (0.64, 0.50, 0.30),
    "crash_branin": (0.46, 0.157, 0.077),
    "crash_10d": (0.067, 0.018, 0.008),
}
"""The least median error of scikit-learn 1.9.1, Trieste 4.6.1 and AEPsych 0.8.0, from 1 to 10 seeds each."""

GOAL = {
    "branin": (0.25, 0.014),
    "hosaki": (0.25, 0.05, 0.015),
    "nowacki": (0.03, 0.004, 0.001),
    "hartmann6": (0.32, 0.25, 0.15),
    "crash_branin": (0.23, 0.08, 0.035),
    "crash_10d": (0.033, 0.009, 0.004),
    "sign_branin": (0.15, 0.03, 0.002),
    "sign_10d": (0.003, 0.001, 0.001),
}
