"""Put a wind speed, turbulence, yaw and seed into a deck."""

from collections.abc import Mapping
from typing import Any

from shoalmap.adapters.openfast.deck import WIND, Deck
from shoalmap.adapters.openfast.unused import speed_is_ignored
from shoalmap.study.errors import StudyError

CONDITIONS = ("wind_speed", "turbulence", "yaw")
"""The inputs that are not entries of the deck: in m/s, percent and degrees."""
_SHORTEST_WIND = 10.0
"""In seconds. From only a few time steps TurbSim makes a wind of NaN."""


def set_conditions(deck: Deck, conditions: Mapping[str, Any], seed: int) -> None:
    """A condition that is left out keeps the deck's value."""
    _connect_wind(deck)
    deck.wind.set("RandSeed1", seed, "each run's seed")
    # Before version 4 there was no SeaState, and HydroDyn made the waves.
    if (sea := deck.module("SeaState") or deck.module("HydroDyn")) and sea.find("WaveSeed(1)"):
        sea.set_default("WaveSeed(1)", seed)
    if "wind_speed" in conditions:
        if reason := speed_is_ignored(deck.wind):
            raise StudyError(f"wind_speed would have no effect: {reason}. Change that, or remove wind_speed.")
        deck.wind.set("URef", conditions["wind_speed"], "wind_speed")
    if deck.wind.number("URef") <= 0:
        raise StudyError(f"wind_speed is {deck.wind.word('URef')}, but TurbSim needs it above 0. Raise its low bound.")
    if "turbulence" in conditions:
        _set_turbulence(deck, conditions["turbulence"])
    if "yaw" in conditions:
        deck.structure.set("NacYaw", conditions["yaw"], "yaw")
    servo = deck.module("ServoDyn")
    if servo and ("yaw" in conditions or deck.structure.require("NacYaw")[0].chosen):
        # Or the yaw spring would snap the nacelle back.
        servo.set_default("YawNeut", deck.structure.number("NacYaw"))


def _connect_wind(deck: Deck) -> None:
    inflow = deck.module("InflowWind")
    if inflow is None:
        raise StudyError(f"{deck.main.path}: TurbSim's wind needs InflowWind. Set CompInflow to 1.")
    if unused := next((entry for entry in inflow.find("HWindSpeed") if entry.chosen), None):
        raise StudyError(f"{unused.name} has no effect on TurbSim's wind. Use wind_speed.")
    inflow.set("WindType", 3)
    inflow.set("FileName_BTS", f"{WIND}.bts")
    deck.wind.set("WrADFF", True)
    # A periodic wind as long as the run never runs out, however the rotor moves.
    deck.wind.set_default("AnalysisTime", max(deck.main.number("TMax"), _SHORTEST_WIND))
    deck.wind.set_default("UsableTime", "ALL")


def _set_turbulence(deck: Deck, turbulence: Any) -> None:
    model = deck.wind.word("TurbModel")
    if model.upper() not in ("IECKAI", "IECVKM"):
        raise StudyError(f"{deck.wind.path}: TurbModel {model} takes no turbulence intensity. Use IECKAI or IECVKM.")
    if (kind := deck.wind.word("IEC_WindType")).upper() != "NTM":
        raise StudyError(f"{deck.wind.path}: IEC_WindType {kind} takes no turbulence intensity. Use NTM.")
    deck.wind.set("IECturbc", turbulence, "turbulence")
    # Or a short record falls well below the intensity that was asked for.
    if deck.wind.number("ScaleIEC") == 0:
        deck.wind.set_default("ScaleIEC", 1)
