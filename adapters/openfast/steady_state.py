"""The rotor speed and pitch at which a turbine settles in a steady wind."""

import math

import numpy as np

from shoalmap.adapters.openfast.deck import Deck
from shoalmap.adapters.openfast.input_file import InputFile
from shoalmap.adapters.openfast.options import SteadyState
from shoalmap.study.errors import StudyError

RPM = 30 / math.pi
"""In a radian a second."""
_CALM = 0.1


def start_steady(deck: Deck, table: SteadyState | None) -> None:
    """Start the rotor near its steady state. A speed or pitch that nothing controls is the model's own, and stays."""
    structure, servo = deck.structure, deck.module("ServoDyn")
    controlled = {
        "RotSpeed": servo is not None and structure.flag("GenDOF") and servo.number("VSContrl") > 0,
        "BlPitch": servo is not None and servo.number("PCMode") > 0,
    }
    free = [
        name
        for name, is_controlled in controlled.items()
        if (is_controlled or table) and not all(entry.chosen for entry in structure.require(name))
    ]
    if not free:
        return
    # A yawed rotor is driven by the part of the wind that passes through it.
    facing = math.cos(math.radians(structure.number("NacYaw")))
    wind_speed = max(deck.wind.number("URef") * facing, _CALM)
    controller = deck.module("Controller")
    if table:
        speed, pitch = (
            float(np.interp(wind_speed, table.wind_speed, column)) for column in (table.rotor_speed, table.pitch)
        )
    elif controller and controller.find("PerfFileName"):
        speed, pitch = _rosco_state(deck, controller, wind_speed)
    else:
        raise StudyError(
            "the rotor's steady state is unknown, since the deck leads to no ROSCO input file. "
            "Check DLL_InFile, or give the option steady_state: {wind_speed: [...], rotor_speed: [...], pitch: [...]}."
        )
    for name in free:
        structure.set_default(name, round(speed if name == "RotSpeed" else pitch, 3))


def _rosco_state(deck: Deck, rosco: InputFile, wind_speed: float) -> tuple[float, float]:
    """The best tip-speed ratio within the speed limits, and the least pitch that holds the power to its rating."""
    radius, gearing = rosco.number("WE_BladeRadius"), rosco.number("WE_GearboxRatio")
    best = rosco.number("VS_TSRopt") * wind_speed / radius
    speed = min(max(best, rosco.number("VS_MinOMSpd") / gearing), rosco.number("PC_RefSpd") / gearing)

    pitches, ratios, power_coefficients = _performance(deck.named_by(rosco, "PerfFileName"))
    at_ratio = np.array([np.interp(speed * radius / wind_speed, ratios, column) for column in power_coefficients.T])
    wind_power = 0.5 * rosco.number("WE_RhoAir") * math.pi * radius**2 * wind_speed**3
    rated = rosco.number("VS_RtPwr") / (rosco.number("VS_GenEff") / 100) / wind_power
    least = math.degrees(rosco.number("PC_FinePit"))
    if rosco.number("PS_Mode"):
        shaving = np.interp(wind_speed, rosco.numbers("PS_WindSpeeds"), rosco.numbers("PS_BldPitchMin"))
        least = max(least, math.degrees(shaving))
    if at_ratio.max() <= rated:
        return speed * RPM, least
    feathering = slice(at_ratio.argmax(), None)
    return speed * RPM, max(least, float(np.interp(-rated, -at_ratio[feathering], pitches[feathering])))


def _performance(file: InputFile) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """ROSCO's table: pitches, tip-speed ratios, and the power coefficient with a row for each ratio."""
    lines = [line.split() for line in file.path.read_text(errors="replace").splitlines()]
    try:
        pitches, ratios, _, *rows = (np.array(line, float) for line in lines if line and line[0][0] != "#")
        return pitches, ratios, np.reshape(rows[: len(ratios)], (len(ratios), len(pitches)))
    except ValueError:
        raise StudyError(f"{file.path} is not a ROSCO performance table. Mend it, or give steady_state.") from None
