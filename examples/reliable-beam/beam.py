"""The Nowacki beam: a steel cantilever of rectangular section, with a load at its tip. SI units."""

from math import sqrt

YOUNG, SHEAR_MODULUS, POISSON, LENGTH = 216.62e9, 86.65e9, 0.27, 0.5


def beam(breadth: float, height: float, load: float) -> dict[str, float]:
    strong_axis, weak_axis = breadth * height**3 / 12, breadth**3 * height / 12
    torsion = strong_axis + weak_axis
    buckling_load = 4 / LENGTH**2 * sqrt(SHEAR_MODULUS * torsion * YOUNG * weak_axis / (1 - POISSON**2))
    return {
        "area": breadth * height,
        "deflection": load * LENGTH**3 / (3 * YOUNG * strong_axis),
        "bending_stress": 6 * load * LENGTH / (breadth * height**2),
        "buckling_factor": buckling_load / load,
    }
