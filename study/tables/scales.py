"""A number with what follows its digits: a spaced exponent, a clock time, a suffix or a unit."""

import re
from decimal import Decimal
from typing import Literal, NamedTuple

from shoalmap.study.tables.numbers import NUMBER, AmbiguousNumber, BrokenNumber, parse_number
from shoalmap.study.units import to_seconds

Suffix = Literal["unit", "si", "spice"]
"""What letters after a number mean: nothing, an SI prefix, or a SPICE scale factor."""

_SI = {
    "T": 12,
    "G": 9,
    "M": 6,
    "k": 3,
    "K": 3,
    "c": -2,
    "m": -3,
    "u": -6,
    "µ": -6,
    "μ": -6,
    "n": -9,
    "p": -12,
    "f": -15,
}
_SPICE = {"meg": 6, "t": 12, "g": 9, "x": 6, "k": 3, "m": -3, "u": -6, "μ": -6, "n": -9, "p": -12, "f": -15, "a": -18}
# Programs choose the prefix of these units to suit each value, so it differs from run to run.
_RESCALED_UNITS = "V|A|s|Hz|F|H|[Oo]hms?|\u03a9|\u2126"
_PREFIXED = re.compile(rf"([{''.join(_SI)}])(|{_RESCALED_UNITS}|W|Wh|m|g|N|Nm|Pa|J|B|b|S|T|C|K|eV|bar|mol|rad|l|L)")
_ONLY_A_SCALE = re.compile(r"[kuµμnp]|(?i:meg)")
_SCALE_OR_UNIT = re.compile(rf"[mMKGgTtUPfax]|(?:[{''.join(_SI)}]|(?i:meg))(?:{_RESCALED_UNITS})")
_SPACED_SCALE = re.compile(r"(?i:meg|thousand|million|billion)|k")

_LONGEST = 400
"""Characters in a number with its scale. The largest float has 309 digits."""
_CLOCK = re.compile(r"(?:(\d+)-|(\d+) days?,? )?(\d+):(\d\d):(\d\d(?:\.\d+)?)(?![\d:])|(\d+):(\d\d\.\d+)")
_DURATION = re.compile(
    r"(?:\d+ ?(?:days?|d|hours?|hrs?|h|minutes?|mins?|m),? *)+"
    r"[\d.]+ ?(?:seconds?|secs?|s|minutes?|mins?|m)(?![\w/^])"
)
_GROUPED = re.compile(r"[-+]?\d{1,3}(?:['_\u2019\xa0\u2009\u202f]\d{3})+(?:\.\d+)?(?!\d)")
_DIGITS = re.compile(NUMBER)
_POWER = re.compile(
    r"(?:[EeDd] {1,2}| {1,2}[Ee] {1,2}| [EeD](?=[-+])| E(?=\d+(?!\s*[=:]))|[Ee](?=[-+] )"
    r"| ?[x*\xd7\xb7] ?10 ?(?:\^|\*\*) ?)"
    r"[({]?(?P<power>[-+]? ?\d{1,3})(?![\d=]|\.\d)[)}]?"
)
_CUT_OFF = re.compile(r"[EeDd][-+]?\s*$|\.\d")
_LETTERS = re.compile(r"(?P<gap>[ \xa0]?)(?P<word>[%\ufffd]|m(?:/[a-z]|\^?[23](?!\d))|[^\W\d_]+)(?P<next>\d|\s*[=:])?")
_PART_OF_MORE = re.compile(
    r"[:/^]\d|[-+]\d+(?![\d.])|[-+][\d.]+(?:[Ee][-+]?\d+)?[ij]\b|\(\d+\)[Ee]|[ij]\b| ?[x\xd7] ?10\D"
)


class Scaled(NamedTuple):
    value: float
    unit: str = ""
    """Letters that followed, and were taken for a unit."""


def read_scaled(text: str, suffix: Suffix | None = None) -> Scaled | None:
    """The number that `text` starts with, or None. Times are in seconds.

    Raises `AmbiguousNumber` or `BrokenNumber` rather than read a part of something longer.
    """
    text = text[:_LONGEST].replace("\u2212", "-")
    first = re.split(r"[\s,;|)\]]|(?<=[Nn][Aa][Nn])\(", text, maxsplit=1)[0]
    if (number := parse_number(first)) is not None and (first == text or not _DIGITS.fullmatch(first)):
        return Scaled(number)
    if first.lstrip("-").startswith("**"):
        raise BrokenNumber("overflowed its field (*****)")
    if first in ("-", "+", ".", "-.") and first == text.rstrip():
        raise BrokenNumber("is cut off: the number ends early")
    if clock := _CLOCK.match(text):
        sizes = (86400, 86400, 3600, 60, 1, 60, 1)
        return Scaled(sum(float(part or 0) * size for part, size in zip(clock.groups(), sizes, strict=True)))
    # In '5 m 3 s' the first is a length.
    if suffix != "unit" and (duration := _DURATION.match(text)) and not re.match(r"\d+ m\b|\d+m,? *[\d.]+ ?m", text):
        return Scaled(to_seconds(duration[0].replace(",", "")))
    digits = _GROUPED.match(text) or _DIGITS.match(text)
    if digits is None or (number := parse_number(re.sub(r"[^\w.+-]|_", "", digits[0]))) is None:
        return None
    rest = text[digits.end() :]
    if not re.search("[EeDd]", digits[0]) and (power := _POWER.match(rest)):
        number, rest = _shifted(number, int(power["power"].replace(" ", ""))), rest[power.end() :]
    if _CUT_OFF.match(rest) or ("." in digits[0] and re.fullmatch(r"[-+]\d{0,2}\s*", rest)):
        raise BrokenNumber(f"is cut off: the number '{first}' ends early, or runs into the next")
    if _PART_OF_MORE.match(rest):
        raise AmbiguousNumber(f"'{first[:40]}' is not one plain number. Pick the part that you want with a regex")
    letters = _LETTERS.match(rest)
    if letters is None or (letters["gap"] and letters["next"] and not letters["next"].isdigit()):
        return Scaled(number)
    return _with_letters(number, digits[0], letters, suffix)


def _with_letters(number: float, digits: str, letters: re.Match[str], suffix: Suffix | None) -> Scaled:
    word, attached = letters["word"], not letters["gap"]
    if suffix == "unit":
        return Scaled(number)
    shown = f"'{digits}{letters[0].rstrip(' =:')}'"
    looks_scaled = _ONLY_A_SCALE.fullmatch(word) or _SCALE_OR_UNIT.fullmatch(word)
    if word == "\ufffd":
        raise AmbiguousNumber(f"the sign after {digits} is not UTF-8, and may be a scale. If not, add suffix: unit")
    if attached and letters["next"] and letters["next"].isdigit() and (looks_scaled or word in ("h", "min")):
        raise AmbiguousNumber(f"{shown} has a digit after its letter. If that is a unit, add suffix: unit")
    if suffix is not None:
        return Scaled(_in_base_units(number, word, suffix))
    if attached and _ONLY_A_SCALE.fullmatch(word):
        return Scaled(_in_base_units(number, word, "spice"))
    if looks_scaled if attached else _SPACED_SCALE.fullmatch(word):
        raise AmbiguousNumber(
            f"in {shown}, '{word}' may be a scale or a unit. Add suffix: unit to read {digits}, "
            "or suffix: spice or suffix: si to apply the scale"
        )
    return Scaled(number, word)


def _in_base_units(number: float, word: str, suffix: Suffix) -> float:
    folded = word.casefold()
    if power := {"%": -2, "thousand": 3, "meg": 6, "million": 6, "billion": 9}.get(folded):
        return _shifted(number, power)
    if re.fullmatch(r"min(ute)?s?|h|hrs?|hours?|days?", word):
        return number * to_seconds(f"1 {word}")
    if suffix == "si":
        prefixed = _PREFIXED.fullmatch(word)
        return _shifted(number, _SI[prefixed[1]]) if prefixed else number
    if folded in ("mil", "mils"):
        return number * 25.4e-6
    if word == "A" or folded.startswith("amp"):
        return number
    if word == "MHz":
        return _shifted(number, 6)
    # Only a prefix alone or before a unit, so that the next word of a sentence scales nothing.
    factor = re.fullmatch(rf"({'|'.join(_SPICE)})(?:|{_RESCALED_UNITS}|sec|w|m)", folded, re.IGNORECASE)
    return _shifted(number, _SPICE[factor[1]]) if factor else number


def _shifted(number: float, power: int) -> float:
    """Without the rounding error of a product, so that 4.7u is 4.7e-6."""
    return float(Decimal(repr(number)).scaleb(power))


def differ_in_scale(unit: str, other: str) -> bool:
    """Whether they are one unit with two prefixes, as ms and s are."""

    def bare(word: str) -> str:
        prefixed = _PREFIXED.fullmatch(word)
        return prefixed[2] if prefixed and prefixed[2] else word

    return unit != other and bare(unit) == bare(other)
