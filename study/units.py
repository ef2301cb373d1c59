"""Lengths of time and counts, as people write them."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

_SECONDS_IN = {
    **dict.fromkeys(("ms",), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), 86400.0),
}
_PART = r"(\d+\.?\d*|\.\d+)\s*([a-z]+)\s*"


def slurm_seconds(text: str) -> float | None:
    """Seconds in one of SLURM's forms: m, m:s, h:m:s, d-h, d-h:m or d-h:m:s. None for any other text."""
    if not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", text):
        return None
    parts = re.split("[-:]", text)
    sizes = (86400, 3600, 60, 1)[0 if "-" in text else 1 if len(parts) == 3 else 2 :]
    return float(sum(int(part) * size for part, size in zip(parts, sizes, strict=False)))


def to_seconds(given: str) -> float:
    """Seconds in `90`, `10 min`, `1h 30m`, `01:30:00`, `2-01:30:00` or `1-12`."""
    text = given.strip().lower()
    if re.fullmatch(r"\d+\.?\d*", text):
        return float(text)
    # Minutes and seconds alone are left out: 1:30 could as well be hours and minutes.
    if ("-" in text or text.count(":") == 2) and (seconds := slurm_seconds(text)) is not None:
        return seconds
    parts = re.findall(_PART, text)
    if re.fullmatch(f"(?:{_PART})+", text) and all(unit in _SECONDS_IN for _, unit in parts):
        return sum(float(count) * _SECONDS_IN[unit] for count, unit in parts)
    raise ValueError(f"found {given!r}. Write seconds, or a time such as '10 min', '2 h' or '01:30:00'.")


def _duration(given: object) -> object:
    return to_seconds(given) if isinstance(given, str) else given


Duration = Annotated[float, Field(gt=0), BeforeValidator(_duration, json_schema_input_type=float | str)]


def spell_seconds(seconds: float) -> str:
    """`seconds` in the largest unit that suits it."""
    for unit, size in (("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
