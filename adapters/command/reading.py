"""Find an output in a file that a simulator wrote."""

import csv
import json
import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from shoalmap.adapters.simulator import Crash, Missing
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.outcome import Kind
from shoalmap.study.spec.reading import ReadRule
from shoalmap.study.tables.numbers import NUMBER, parse_number

OUTPUTS = "outputs.json"
_CUT_OFF = re.compile(r"[-+]?[\d.]*\d\.?(?:[EeDd][-+]?|[-+]\d{0,2})|[-+.]")
_REDUCERS: dict[str, Callable[[list[float]], float]] = {
    "min": min,
    "max": max,
    "absmax": lambda values: max(map(abs, values)),
    "mean": fmean,
    "sum": math.fsum,
}
# A number ends at a separator, at the sign of the next fixed-width field, at an overflowed field, or at its unit.
_VALUE = re.compile(
    rf"(?>{NUMBER})(?=$|[\s,;|)\]%]|\.(?:\s|$)|[-+]\d*\.\d|\*\*|(?![EeDd](?![a-zA-Z]))[^\W\d])|[^\s,;|()\[\]=:]+"
)


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def read_outputs(rules: Mapping[str, ReadRule], folder: Path) -> Mapping[str, Any]:
    """What `rules` find in a run's folder or, without rules, what outputs.json holds."""
    if not rules:
        outputs = parse_json(read_text(folder / OUTPUTS), OUTPUTS) if (folder / OUTPUTS).is_file() else {}
        if not isinstance(outputs, dict):
            raise StudyError(f'{OUTPUTS} must hold one object of names and numbers, such as {{"stress": 1.5}}.')
        return outputs
    return {
        name: read_output(name, rule, read_text(folder / rule.file))
        if (folder / rule.file).is_file()
        else Missing(f"{rule.file} was not written", Kind.MISSING_FILE)
        for name, rule in rules.items()
    }


def read_output(name: str, rule: ReadRule, text: str) -> float:
    """The output `name` in `text`. Raises `Crash` if it is missing, cut off or not a number."""
    if rule.after is not None:
        found = _after_label(name, rule, text)
    elif rule.regex is not None:
        found = _by_regex(rule.regex, text)
    elif rule.key is not None:
        found = _by_key(rule.key, parse_json(text, rule.file))
    else:
        found = _in_column(name, str(rule.column), text)
    if not found:
        wanted = rule.after or rule.regex or rule.key or rule.column
        raise Crash(f"missing output {name}: nothing for '{wanted}' in {rule.file}", kind=Kind.MISSING_OUTPUT)
    if rule.reduce in ("first", "last"):
        return read_number(found[0 if rule.reduce == "first" else -1], name)
    values = [read_number(item, name) for item in found]
    # min and max pass over a NaN.
    return next((value for value in values if not math.isfinite(value)), None) or _REDUCERS[rule.reduce](values)


def parse_json(text: str, file: str) -> Any:
    try:
        return json.loads(re.sub(r"(?<=[:\[,\s])(-?)(nan|inf)(?=\s*[,\]}])", _json_word, text))
    except json.JSONDecodeError:
        raise Crash(f"cut-off output: {file} is not whole JSON") from None


def _json_word(word: re.Match[str]) -> str:
    """What C's printf writes, in the spelling that Python's JSON reader knows."""
    return "NaN" if word[2] == "nan" else "Infinity"


def _after_label(name: str, rule: ReadRule, text: str) -> list[str]:
    label = str(rule.after).strip()
    pattern = r"[ \t]+".join(map(re.escape, label.split()))
    # 'y =' must not match 'energy =', nor 'stress' match 'stress_max'.
    pattern = (
        (r"(?<!\w)" if re.match(r"\w", label) else "") + pattern + (r"(?!\w)" if re.match(r"\w", label[-1]) else "")
    )
    found = []
    for match in re.finditer(rf"{pattern}(?=(?:(?:.*\n){{{rule.lines_below}}}(.*))?)", text):
        line = match[1] or ""
        if rule.field is None and re.match(r"[\s=:]*[-+]?\d+,\d", line):
            raise StudyError(
                f"simulator.read.{name}: in '{line.strip()[:40]}' the comma may be a decimal mark or a separator. "
                "Set LC_ALL: C under env, or give field: 1 if it is a separator."
            )
        values = _VALUE.findall(line)
        position = (rule.field or 1) - 1
        found.append(values[position] if position < len(values) else "")
    return found


def _by_regex(regex: str, text: str) -> list[str]:
    found = []
    for match in re.finditer(regex, text, re.MULTILINE):
        group = match[1] or ""
        # A group such as ([\d.]+) stops short of an exponent, which would give a wrong number silently.
        whole = _VALUE.match(text, match.start(1)) if group else None
        cut_short = whole and re.match(r"[EeDd#]|[-+]\d{3}$", whole[0][len(group) :]) and whole[0].startswith(group)
        found.append(whole[0] if whole and cut_short else group)
    return found


def _by_key(key: str, value: Any) -> list[str]:
    for part in [key] if isinstance(value, dict) and key in value else key.split("."):
        try:
            value = value[int(part)] if isinstance(value, list) else value[part]
        except (LookupError, TypeError, ValueError):
            return []
    items = value if isinstance(value, list) else [value]
    return ["" if item is None else str(int(item) if isinstance(item, bool) else item) for item in items]


def _in_column(name: str, column: str, text: str) -> list[str]:
    lines = [line for line in text.splitlines() if line.strip(" \t,;")]
    wanted = column.strip().casefold()
    for at, line in enumerate(lines):
        if wanted not in line.casefold():
            continue
        for delimiter in sorted("\t;, ", key=lambda mark: mark not in line):
            header = [cell.strip() for cell in next(_split([line.lstrip("# ")], delimiter))]
            folded = [cell.casefold() for cell in header]
            if wanted in folded and (len(header) > 1 or delimiter != " " or " " not in line.strip()):
                rows = list(_split([row for row in lines[at + 1 :] if not row.lstrip().startswith("#")], delimiter))
                if any(len(row) < len(header) - (not header[-1]) for row in rows):
                    raise Crash(f"cut-off output {name}: a row of the table is short")
                position = header.index(column) if column in header else folded.index(wanted)
                return [row[position].replace(",", ".") if delimiter == ";" else row[position] for row in rows]
            if len(header) > 1:
                break
    return []


def _split(lines: list[str], delimiter: str) -> Any:
    return csv.reader([line.strip(" ") for line in lines], delimiter=delimiter, skipinitialspace=True)


def read_number(text: str, name: str) -> float:
    """`text` as the value of the output `name`, or a `Crash` that says what it is instead."""
    text = text.strip()
    number = parse_number(text)
    if number is not None:
        return number
    if not text:
        raise Crash(f"missing output {name}: its place is empty")
    if "**" in text:
        raise Crash(f"output {name} overflowed its field (*****)")
    if _CUT_OFF.fullmatch(text):
        raise Crash(f"cut-off output {name}: the number ends early")
    raise Crash(f"missing output {name}: found '{text[:40]}', not a number")
