"""`key`: a value or a list of values in a JSON file."""

import json
import re
from pathlib import Path
from typing import Any

from shoalmap.adapters.command.reading.values import Absent, Fault, Found, Inapplicable
from shoalmap.study.errors import suggest
from shoalmap.study.spec.reading import ReadRule
from shoalmap.study.tables.cells import fold
from shoalmap.study.tables.numbers import BrokenNumber
from shoalmap.study.tables.scales import read_scaled


def parse_json(path: Path) -> Any:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    try:
        return json.loads(re.sub(r"(?<=[:\[,\s])(-?)(nan|inf)(?=\s*[,\]}])", _json_word, text))
    except json.JSONDecodeError as error:
        text = text.strip()
        is_whole = text.endswith(("}", "]")) and all(
            text.count(pair[0]) == text.count(pair[1]) for pair in ("{}", "[]")
        )
        # A value that is empty or overflowed is the run's failure, though the braces close.
        is_syntax = "name" in error.msg or "trailing comma" in error.msg
        is_bad_value = not is_syntax and re.match(r"-?[*,}]|(?i:-?(nan|inf))|#", error.doc[error.pos :])
        if is_whole and not is_bad_value:
            why = f"this is not JSON ({error.msg.lower()}). Have one JSON object written, or use `after` or `regex`"
            raise Fault(Inapplicable(why), error.lineno) from None
        raise Fault(
            BrokenNumber(f"is cut off: {path.name} is not whole JSON") if text else Absent("nothing was written")
        ) from None


def _json_word(word: re.Match[str]) -> str:
    """What C's printf writes, in the spelling that Python's JSON reader knows."""
    return "NaN" if word[2] == "nan" else "Infinity"


def by_key(rule: ReadRule, path: Path) -> Found:
    key = str(rule.key)
    value = _value_at(key, parse_json(path))
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items):
        inner = next(iter(value), 0) if isinstance(value, dict) else 0
        raise Fault(Inapplicable(f"'{key}' holds more than numbers. Lead further in, as in key: {key}.{inner}"))
    found = Found()
    for item in {"first": items[:1], "last": items[-1:]}.get(rule.reduce, items) or [None]:
        try:
            number = None if item is None else read_scaled(_spelt(item), rule.suffix)
        except ValueError as error:
            raise Fault(error) from None
        if number is None:
            raise Fault(Absent(f"'{key}' is {json.dumps(item)[:40]}"))
        found.add(number.value, 0)
    return found


def _spelt(item: object) -> str:
    text = str(int(item) if isinstance(item, bool) else item).strip()
    if re.match(r"[-+]?[\d.]+[, ]\d", text):
        raise Inapplicable(f"'{text[:40]}' is not one plain number. Have it written without quotes")
    return text


def _value_at(key: str, value: Any) -> Any:
    for part in [key] if isinstance(value, dict) and key in value else key.split("."):
        if isinstance(value, list) and value and not re.fullmatch(r"-?\d+", part):
            raise Fault(
                Inapplicable(
                    f"a list stands where '{part}' is sought. "
                    "Put a number before it: 0 for the first item, -1 for the last"
                )
            )
        try:
            value = value[int(part)] if isinstance(value, list) else value[part]
        except LookupError, TypeError, ValueError:
            if isinstance(value, dict) and fold(part) in map(fold, value):
                raise Fault(Inapplicable(f"there is no key '{part}'. {suggest(part, value)}")) from None
            raise Fault(Absent(f"nothing for '{key}'")) from None
    return value
