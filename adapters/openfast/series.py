"""The time series of one run: whether they can be believed, and the outputs that follow from them."""

import struct
from pathlib import Path

import numpy as np
from openfast_io.FAST_output_reader import load_binary_output

from shoalmap.adapters.openfast.channels import ROTOR_SPEED, Tips
from shoalmap.adapters.openfast.fatigue import closed, equivalent_load, miner_damage
from shoalmap.adapters.openfast.options import Output
from shoalmap.adapters.openfast.steady_state import RPM
from shoalmap.adapters.simulator import Crash
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.outcome import Kind
from shoalmap.study.spec.problem import Limit

_FASTEST_TIP = 170.0
"""In m/s: half the speed of sound, and about twice what rotors are built for."""
_FASTEST_TIP_BACKWARDS = 20.0
"""In m/s. An idling rotor may drift backwards."""
_TIP_JUMP, _TIP_ACCELERATION = 5.0, 30.0
"""In m/s and m/s². Sound runs of a 5 MW rotor jump by 1 m/s between samples, and unstable ones by 90 or more."""


class NotRecorded(LookupError):
    """The series lack a channel."""


class Series:
    def __init__(self, file: Path) -> None:
        try:
            table, header, _ = load_binary_output(file)
        except FileNotFoundError:
            raise Crash(f"missing output: {file.name} was not written", kind=Kind.MISSING_FILE) from None
        except struct.error:
            raise Crash(f"cut-off output: {file.name} ends early", kind=Kind.BAD_OUTPUT) from None
        names = [name.lower() for name in header["attribute_names"]]
        self.time: np.ndarray = table[:, 0]
        self._columns = dict(zip(names, table.T, strict=True))
        self._units = dict(zip(names, header["attribute_units"], strict=True))

    def __getitem__(self, channel: str) -> np.ndarray:
        if channel.lower() not in self._columns:
            raise NotRecorded(channel)
        if self._units[channel.lower()] == "INVALID"[1:-1]:  # The reader takes the ends of a unit for brackets.
            raise StudyError(f"OpenFAST marks the channel {channel} invalid. Check the gauges and nodes that it needs.")
        return self._columns[channel.lower()]

    def check_rotor(self, radius: float, plausible: Limit | None) -> None:
        """An unstable time step can end "normally" with nonsense, which the rotor's speed gives away."""
        speed, rpm = self[ROTOR_SPEED], RPM / radius
        plausible = plausible or Limit(min=-_FASTEST_TIP_BACKWARDS * rpm, max=_FASTEST_TIP * rpm)
        # An instability may settle into a swing that stays inside any range that a real rotor needs.
        if (np.abs(np.diff(speed)) > (_TIP_JUMP + _TIP_ACCELERATION * np.diff(self.time)) * rpm).any():
            raise Crash(
                "implausible rotor speed: it jumps between time steps, so DT may be too long", kind=Kind.BAD_OUTPUT
            )
        if not plausible.holds(speed).all():
            raise Crash(
                f"implausible rotor speed: outside {plausible.lower:.3g} to {plausible.upper:.3g} rpm",
                kind=Kind.BAD_OUTPUT,
            )

    def check_end(self, end: float) -> None:
        if len(self.time) < 2 or self.time[-1] + 1.5 * (self.time[1] - self.time[0]) < end:
            raise Crash(f"cut-off output: the series end before {end:g} s", kind=Kind.BAD_OUTPUT)

    def output(self, output: Output, start: float, tips: Tips) -> float:
        """The value of `output` over the time from `start` on."""
        kept = self.time >= start
        if kept.sum() < 2:
            raise StudyError(f"no time series is left after the transient of {start:g} s. Shorten it, or raise TMax.")
        if output.channel is None:
            if not tips.channels:
                raise NotRecorded("the clearance")
            return float(np.min([self[channel][kept] for channel in tips.channels]))
        if tips.displaces(output.channel):
            raise NotRecorded(output.channel)
        values = self[output.channel][kept]
        if not np.isfinite(values).all():
            raise Crash(f"channel {output.channel} is not finite", kind=Kind.BAD_OUTPUT)
        if output.residue == "closed":
            values = closed(values)
        if output.slope and output.constant:
            return miner_damage(values, output.slope, output.constant)
        if output.slope:
            return equivalent_load(values, output.slope, output.frequency * float(np.ptp(self.time[kept])))
        return float(getattr(np, output.statistic)(values))
