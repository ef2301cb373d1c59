"""Tell from a log whose fault a failure was. OpenFAST says FATAL ERROR and exits with 1 for nearly all of them."""

import re

from shoalmap.adapters.simulator import Crash
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.outcome import Kind
from shoalmap.study.tables.numbers import NUMBER

# Messages are wrapped, even in mid-word, so these are matched with the white space taken out.
_PHYSICAL = {
    "tower strike": r"(?<!WARNING:)Towerstrike",
    "blow-up: Mach number above 1": r"Machnumberexceeds1\.0",
    "blow-up: NaN": r"NaN",
}
_BEYOND_THE_WIND = r"windarraywasexhausted|windarrayboundariesviolated"
_DISK = r"Nospaceleftondevice|Diskquotaexceeded"
_CLOSING = re.compile(r"^ *(?:OpenFAST encountered an error|Aborting |Error termination)", re.MULTILINE)
_ROUTINES = re.compile(r"^(?:\w+(?:\([^)]*\))?:)+")
_ERROR = re.compile(r"^ *FAST_\w+:.*(?:\n +\S.*)*", re.MULTILINE)
_NOISE = re.compile(r"^ *(?:Time: .*|ROSCO: *)$", re.MULTILINE)
_WRAPPED_AT = 97
_LONGEST_LINES = 12


class BeyondTheWind(StudyError):
    """The turbine needed wind at a place or time that the field does not cover."""


def turbsim_failure(log: str) -> Exception:
    """The wind is made before the turbine feels it, so a failure there never says anything about the turbine."""
    return _disk_fault(log) or StudyError(f"TurbSim failed: {_last_message(log)}")


def openfast_failure(log: str, otherwise: Crash) -> Exception:
    """What it means that OpenFAST failed with this log. `otherwise` is what its exit code alone would mean."""
    if fault := _disk_fault(log):
        return fault
    message = _last_message(log)
    packed = "".join(message.split())
    stopped_at = re.search(r"error at simulation time (\S+) of", log)
    times = [stopped_at[1]] if stopped_at else re.findall(r"Time: (\S+) of \S+ seconds", log)
    has_begun = bool(times) and not re.search(r"error during \w+ initialization", log)
    has_moved = has_begun and times[-1] != "0"

    for cause, sign in _PHYSICAL.items():
        # A point's geometry can put a blade in the tower before the first step.
        if re.search(sign, packed) and (has_moved or cause == "tower strike"):
            return Crash(cause, kind=Kind.DECLARED)
    if unreadable := re.search(r"\(unit = .*\s+(Fortran runtime error.*)", log):
        return StudyError(f"OpenFAST or its controller could not use a file: {unreadable[1]}")
    if not has_begun or (stopped_at and not has_moved):
        return StudyError(f"OpenFAST could not start: {message if _CLOSING.search(log) else otherwise}")
    if re.search(_BEYOND_THE_WIND, packed):
        if _far_outside(packed):
            return Crash("blow-up: far outside the wind field", kind=Kind.DECLARED)
        return BeyondTheWind(f"the wind field is too short or too small for the turbine: {message}")
    return Crash(f"OpenFAST stopped: {message}", kind=Kind.EXIT) if stopped_at else otherwise


def _far_outside(packed: str) -> bool:
    """Whether the wind was wanted 1000 m or 1000 s away, where no sound turbine goes."""
    if times := re.search(rf"exhaustedat({NUMBER})seconds\(tryingtoaccessdataat({NUMBER})", packed):
        return abs(float(times[2]) - float(times[1])) > 1000
    return any(abs(float(place)) > 1000 for place in re.findall(rf"[YZ]=({NUMBER})", packed))


def _disk_fault(log: str) -> Crash | None:
    """Words prove nothing, but as a crash with a hint the run is tried again, where an error would stop the study."""
    return (
        Crash("it could not write: no space left on device", kind=Kind.EXIT)
        if re.search(_DISK, "".join(log.split()))
        else None
    )


def _last_message(log: str) -> str:
    """What the program said as it stopped, without the warnings before it or the chain of routines."""
    closing = _CLOSING.search(log)
    said = _NOISE.sub("", log[: closing.start() if closing else None])
    # A controller is called once more as OpenFAST ends, and may print anything after the error.
    if closing and (errors := list(_ERROR.finditer(said))):
        said = said[: errors[-1].end()]
    lines = said.rstrip().splitlines()[-_LONGEST_LINES:]
    starts = [
        at
        for at, line in enumerate(lines)
        if not line.strip() or (_ROUTINES.match(line.strip()) and (at == 0 or len(lines[at - 1]) < _WRAPPED_AT))
    ]
    last = lines[starts[-1] if starts else 0 :]
    text = "".join(
        line.strip() + ("" if len(line) >= _WRAPPED_AT and " " not in line.strip() else " ") for line in last
    )
    return _ROUTINES.sub("", text.strip()).strip()
