"""Refuse an input that the deck would ignore, since every value of it would give the same result."""

import re
from collections.abc import Collection, Iterator

from shoalmap.adapters.openfast.deck import Deck
from shoalmap.adapters.openfast.input_file import Entry, InputFile
from shoalmap.study.errors import StudyError
from shoalmap.study.tables.numbers import parse_number

# OpenFAST's files say when an entry or a section applies, as in [used only when WaveMod=1 or 2].
_NOTE = re.compile(r"[\[;] *(?:(?P<only>used only|only used)|unused) (?:when|if|with|for) (?P<when>[^\];]+)", re.I)
_VALUE = r"(?:\d+|true|false)\b"
_CLAUSE = re.compile(rf"(?P<switch>\w+) *(?P<is>==?|/=) *(?P<values>{_VALUE}(?:(?:, *| or |, or ){_VALUE})*)", re.I)
_OR = re.compile(r",? or (?:when )?(?=\w+ *[=/<>])")
# The notes in older files leave out values for which these entries do count.
_ALSO_USED = {"wavehs": ["3"], "tau1_const": ["3"]}

# TurbSim's file has no such notes. With the IEC spectra, its wind is the same whatever these are.
_NOT_FOR_IEC = ("latitude", "rich_no", "ustar", "zi", "pc_uw", "pc_uv", "pc_vw")
_TABULATED = ("USR", "TS")


def refuse_unused(deck: Deck, inputs: Collection[str]) -> None:
    """An entry whose switch is an input too may count at other points, and is let through."""
    varied = [found for name in inputs for found in deck.entries_set_by(name)]
    for name in inputs:
        reasons = [
            next(_reasons(deck, file, entry, {other.stem for place, other in varied if place is file}), None)
            for file, entry in deck.entries_set_by(name)
        ]
        if reasons and all(reasons):
            raise StudyError(f"the input {name} would have no effect: {reasons[0]}. Change that, or remove the input.")


def speed_is_ignored(wind: InputFile, varied: Collection[str] = ()) -> str | None:
    """Why TurbSim would take its mean wind from elsewhere than URef and RefHt, if it would."""
    model, kind, profile = (wind.word(name).upper() for name in ("TurbModel", "IEC_WindType", "WindProfileType"))
    if "turbmodel" in varied:
        return None
    if model.startswith("IEC") and "EWM" in kind and "iec_windtype" not in varied:
        return f"IEC_WindType is {kind} in {wind.path}, which takes the wind speed from the turbine's class"
    by_default = profile == "DEFAULT" and model in ("USRVKM", "TIMESR")
    if (profile in _TABULATED or by_default) and "windprofiletype" not in varied:
        return f"WindProfileType is {profile} in {wind.path}, which takes the wind speed from a table"
    return None


def _reasons(deck: Deck, file: InputFile, entry: Entry, varied: Collection[str]) -> Iterator[str]:
    if file is deck.wind:
        yield from _turbsim_reasons(file, entry.stem, varied)
        return
    for note in _NOTE.finditer(f"{entry.after}\n{entry.heading}"):
        for switch, is_equal, values in _clauses(note["when"].strip(), bool(note["only"])):
            position = _position(file, switch) if file.find(switch) and switch.lower() not in varied else None
            values += _ALSO_USED.get(entry.stem, []) if note["only"] else []
            holds = (position in values) == is_equal
            if position and holds != bool(note["only"]):
                said = f'{file.path} says "{note[0].lstrip("[; ").strip()}" (delete that note if it is out of date)'
                yield f"{switch} is {file.word(switch)}, and {said}"


def _clauses(condition: str, is_for_use: bool) -> Iterator[tuple[str, bool, list[str]]]:
    """Those that decide alone: each that a use needs, or any that rules it out. Other wording is passed over."""
    alternatives = _OR.split(condition)
    if is_for_use and len(alternatives) > 1:
        return
    for text in condition.split(" and ") if is_for_use else alternatives:
        if clause := _CLAUSE.fullmatch(text):
            yield clause["switch"], clause["is"] != "/=", re.findall(_VALUE, clause["values"].lower())


def _position(file: InputFile, switch: str) -> str | None:
    """A switch's value as a note would spell it. None for one such as "default"."""
    word = file.word(switch).lower().strip(".")
    if (number := parse_number(word)) is not None:
        return f"{number:g}"
    return {"t": "true", "true": "true", "f": "false", "false": "false"}.get(word)


def _turbsim_reasons(wind: InputFile, entry: str, varied: Collection[str]) -> Iterator[str]:
    def because(switch: str, ignored: bool) -> Iterator[str]:
        if ignored and switch.lower() not in varied:
            yield f"{switch} is {wind.word(switch)} in {wind.path}"

    if entry in ("uref", "refht") and (reason := speed_is_ignored(wind, varied)):
        yield reason
    if wind.word("TurbModel").upper() in ("IECKAI", "IECVKM") and "turbmodel" not in varied:
        kind, profile = wind.word("IEC_WindType").upper(), wind.word("WindProfileType").upper()
        yield from because("TurbModel", entry in _NOT_FOR_IEC)
        yield from because("IEC_WindType", entry == "etmc" and "ETM" not in kind)
        yield from because("IEC_WindType", entry == "iecturbc" and "EWM" in kind)
        yield from because("WindProfileType", entry == "plexp" and profile in ("LOG", *_TABULATED))
        yield from because("WindProfileType", entry == "z0" and profile in ("PL", *_TABULATED))
        yield from because("WindProfileType", entry == "zjetmax" and profile != "JET")
