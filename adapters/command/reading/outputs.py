"""Apply each rule to its files, and say whose fault it is if one gives no number."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Callable, Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from shoalmap.adapters.command.reading.columns import in_column
from shoalmap.adapters.command.reading.json_keys import by_key, parse_json
from shoalmap.adapters.command.reading.labels import after_label, by_regex
from shoalmap.adapters.command.reading.values import (
    PICKERS,
    SUMMARIES,
    Absent,
    Fault,
    Found,
    Inapplicable,
    OutsideWindow,
)
from shoalmap.adapters.command.wildcards import form_a_series, matching_files
from shoalmap.adapters.simulator import Crash, Missing
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.outcome import Kind
from shoalmap.study.spec.reading import ReadRule
from shoalmap.study.tables.numbers import BrokenNumber
from shoalmap.study.tables.text import is_utf16

OUTPUTS = "outputs.json"
IsStale = Callable[[Path], bool]
"""Whether a file came with a copied case, and so counts as not written."""


class _Reading(NamedTuple):
    value: float
    origin: str


def read_outputs(
    rules: Mapping[str, ReadRule], folder: Path, is_stale: IsStale = lambda path: False
) -> Mapping[str, Any]:
    """What `rules` find in a run's folder or, without rules, what outputs.json holds.

    An output that is absent is `Missing`. One that is broken raises `Crash`, and a rule that cannot apply `StudyError`.
    """
    if not rules:
        return {} if is_stale(folder / OUTPUTS) else _own_outputs(folder / OUTPUTS)
    readings = {name: _read(name, rule, folder, is_stale) for name, rule in rules.items()}
    return {name: found if isinstance(found, Missing) else found.value for name, found in readings.items()}


def origin_of(name: str, rule: ReadRule, folder: Path, is_stale: IsStale = lambda path: False) -> str:
    """The file and line that an output comes from, in words."""
    found = _read(name, rule, folder, is_stale)
    return found.why if isinstance(found, Missing) else found.origin


def _own_outputs(path: Path) -> Mapping[str, Any]:
    try:
        outputs = parse_json(path) if path.is_file() else {}
    except Fault as fault:
        if isinstance(fault.cause, Inapplicable):
            raise StudyError(f"{_place(OUTPUTS, fault.line)}: {fault.cause}.") from None
        raise Crash(f"cut-off output: {OUTPUTS} is not whole JSON", kind=Kind.BAD_OUTPUT) from None
    if not isinstance(outputs, dict):
        raise StudyError(f'{OUTPUTS} must hold one object of names and numbers, such as {{"stress": 1.5}}.')
    return outputs


def _read(name: str, rule: ReadRule, folder: Path, is_stale: IsStale) -> _Reading | Missing:
    files = _chosen(name, rule, [file for file in matching_files(folder, rule.file) if not is_stale(folder / file)])
    if not files:
        return Missing(f"{rule.file} was not written", Kind.MISSING_FILE)
    found, absence = {}, ""
    for file in reversed(files):
        try:
            if is_utf16(folder / file):
                raise Fault(Inapplicable("this is UTF-16 text. Have it written as UTF-8"))
            found[file] = _finder(rule)(rule, folder / file)
            if rule.window:
                # `last` counts back from the end of the run, and not from the end of each earlier file.
                window = rule.window.model_copy(update={"start": found[file].window_start})
                rule = rule.model_copy(update={"window": window})
        except Fault as fault:
            if isinstance(fault.cause, BrokenNumber):
                raise Crash(f"output {name} {fault.cause}", kind=Kind.BAD_OUTPUT) from None
            if not isinstance(fault.cause, Absent):
                why = str(fault.cause) + "." * (str(fault.cause)[-1] not in ".?")
                raise StudyError(f"simulator.read.{name}: {_place(file, fault.line)}: {why}") from None
            # A cause holds no line number, so that runs which fail alike are counted together.
            absence = f"{fault.cause} in {file}"
            # A restart may leave a file with no rows. Only in the last file does that show a run that failed.
            is_spare = isinstance(fault.cause, OutsideWindow) or not (fault.line or file == files[-1])
            if not (rule.window and is_spare):
                return Missing(absence)
    return _reduced(name, rule, dict(reversed(found.items()))) if found else Missing(absence)


def _finder(rule: ReadRule) -> Callable[[ReadRule, Path], Found]:
    if rule.column is not None:
        return in_column
    return after_label if rule.after is not None else by_regex if rule.regex is not None else by_key


def _chosen(name: str, rule: ReadRule, files: list[str]) -> list[str]:
    if len(files) < 2:
        return files
    matches = f"simulator.read.{name}: {rule.file} matches {len(files)} files, from {files[0]} to {files[-1]}"
    if rule.files is None and not form_a_series(files):
        raise StudyError(f"{matches}, which are not one numbered series. Narrow the name, or add files: all.")
    if rule.files is None and rule.reduce != "last":
        raise StudyError(f"{matches}. Add files: last for the {rule.reduce} of the last one, or files: all.")
    if rule.files == "all" and rule.reduce != "last":
        return files[:1] if rule.reduce == "first" and rule.window is None else files
    return files[:1] if rule.files == "first" else files[-1:]


def _reduced(name: str, rule: ReadRule, found: dict[str, Found]) -> _Reading:
    files, parts = list(found), list(found.values())
    values = parts[0].values if len(parts) == 1 else sum((part.values for part in parts), array("d"))
    starts = [0, *accumulate(len(part.values) for part in parts)]

    def place(at: int) -> str:
        part = bisect_right(starts, at) - 1
        return _place(files[part], parts[part].lines[at - starts[part]])

    among = f"the {rule.reduce} of {len(values):,} values"
    if rule.reduce in PICKERS:
        at = PICKERS[rule.reduce](values)
        value = abs(values[at]) if rule.reduce == "absmax" else values[at]
        return _Reading(value, place(at) + ("" if rule.reduce in ("first", "last") else f" ({among})"))
    try:
        value = SUMMARIES[rule.reduce](values)
    except OverflowError:
        value = math.inf
    if not math.isfinite(value):
        raise Crash(f"output {name} is infinite", kind=Kind.BAD_OUTPUT)
    first, last = place(0), place(len(values) - 1)
    span = first if first == last else f"{first} to {last.removeprefix(f'{files[0]}, ')}"
    return _Reading(value, f"{span} ({among})")


def _place(file: str, line: int | None) -> str:
    if not line:
        return file
    return f"{file}, line {line}" if line > 0 else f"{file}, line {-line} from the end"
