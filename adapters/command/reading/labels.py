"""`after` and `regex`: numbers among the words of a log."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from shoalmap.adapters.command.reading.values import Absent, Fault, Found, Inapplicable
from shoalmap.study.spec.reading import ReadRule
from shoalmap.study.tables.cells import Notation
from shoalmap.study.tables.numbers import NUMBER, parse_number
from shoalmap.study.tables.rows import SPACES, count_words, is_rule, split_row
from shoalmap.study.tables.scales import Scaled, differ_in_scale, read_scaled
from shoalmap.study.tables.text import stretches

# A field ends at a separator, at the sign of the next fixed-width field, at an overflowed field, or at its unit.
_FIELD = re.compile(
    rf"(?>{NUMBER})(?=$|[\s,;|)\]%]|\.(?:\s|$)|[-+]\d*\.\d|\*\*|(?![EeDd](?![a-zA-Z]))[^\W\d])|[^\s,;|()\[\]=:]+"
)
_LEAD_IN = re.compile(
    r"""(?:[-=]+>|[\s=:"'~\u2248]|\.{2,}(?!\d)|\.\s|(?:\([^()]*\)|\[[^\[\]]*\])(?=[\s.]*[=:]\s*(?:[-+.\d*]|(?i:nan|inf)))"""
    r"""|[(\[][^\W\d][^()\[\]]*[)\]](?=\s+[-+.\d]))*"""
)
_WITH_COMMAS = re.compile(r"[-+]?\d+(?:\.\d{3})*(?:,\d+)+(?:\.\d+)?(?:[EeDd][-+]?\d+)?")
_PLAIN = re.compile(r"[ \t=:]*([-+]?\d+\.?\d*(?:[Ee][-+]?\d+)?)(?:\s*$|,\s)")
# The start of a regex, up to a first group that follows = or : and any spaces.
_ASSIGNED_GROUP = re.compile(r"(?:\\.|\[[^\]]*\]|[^(\[\\])+[=:](?:(?:\\s| )[*+?]?)*\((?!\?)")
_NOT_DIGITS = r"[-+]?(?i:nan|inf|infinity)\b|-[\d.]+|"
_OTHERS_TRIED = 200


class _Hit(NamedTuple):
    match: re.Match[str]
    line: int


def label_pattern(label: str, joined: str | None = None) -> str:
    """A pattern for `label` in which 'y =' does not match 'energy =', nor 'stress' 'stress_max'.

    With `joined`, it does not follow that pattern either, and no bracket follows it.
    """
    first, *rest = map(re.escape, label.split())
    # With the word first and the look-behind after it, the search can skip ahead.
    start = first + "".join(
        f"(?<!{before}{first})" for before in (r"\w", joined) if before and re.match(r"\s*\w", label)
    )
    end = r"(?![\w(]|/\w)" if joined else r"(?!\w)"
    return r"[ \t]+".join([start, *rest]) + (end if re.search(r"\w\s*$", label) else "")


def after_label(rule: ReadRule, path: Path) -> Found:
    label, rest = str(rule.after), ".*" if rule.field or rule.lines_below else ".{0,500}"
    alone, anywhere = (
        re.compile(rf"{label_pattern(label, joined)}(?=(?:(?:.*\n){{{rule.lines_below}}}({rest}))?)")
        for joined in (r"\w[-/.]", None)
    )
    # 'CD' is not the one in 'CL/CD' or 'CD(f)', if it also stands alone.
    pattern = alone if next(_hits(alone, path, backward=rule.reduce == "last"), None) else anywhere

    def number(hit: _Hit) -> Scaled:
        if (found := _in_line(rule, hit.match[1] or "")) is None:
            raise _why_no_number(rule, hit.match, _hits(pattern, path, backward=True))
        if rule.lines_below and rule.reduce not in ("first", "last"):
            _refuse_a_block(rule, hit.match)
        return found

    return _collect(rule, pattern, path, number)


def by_regex(rule: ReadRule, path: Path) -> Found:
    def number(hit: _Hit) -> Scaled:
        match = hit.match
        group = (match[1] or "").strip()
        beyond = match.string[match.end(1) : match.end(1) + 40].partition("\n")[0] if group else ""
        # A group such as ([\d.]+) may stop within a number. What the pattern goes on to match, it has accounted for.
        is_open = match.end(1) == match.end() or re.match(r"[EeDd][-+]?\d", beyond)
        before = match.string[max(0, match.start(1) - 2) : match.start(1)] if group else ""
        if re.match(r"[\d.]", group) and _loses_its_start(match, before):
            raise Inapplicable(
                f"the group takes '{group}' from within a longer number. Let it take the whole, as (\\S+) does"
            )
        found = _read(rule, group + beyond if is_open else group, commas_separate="." in group and "," not in group)
        if found is None:
            raise Absent(
                f"the regex finds '{group[:40]}', which is not a number," if group else "the regex finds an empty place"
            )
        return found

    pattern = re.compile(str(rule.regex), re.MULTILINE)
    return _collect(rule, _for_the_last_value(pattern, path) if rule.reduce == "last" else pattern, path, number)


def _for_the_last_value(pattern: re.Pattern[str], path: Path) -> re.Pattern[str]:
    """A group of digits passes over `y = nan` and `y = -1`, and would give an earlier value as the last."""
    if not (opening := _ASSIGNED_GROUP.match(pattern.pattern)):
        return pattern
    wider = re.compile(opening[0] + _NOT_DIGITS + pattern.pattern[opening.end() :], re.MULTILINE)
    own, other = (next(_hits(one, path, backward=True), None) for one in (pattern, wider))
    return wider if other and (own is None or other.line > own.line) else pattern


def _loses_its_start(match: re.Match[str], before: str) -> bool:
    """Whether the search, or a wildcard such as `.*`, passed over the number's sign or its first digits."""
    wildcard = re.search(r"(?:\.|\\[DSW]|\[\^[^\]]*\])[*+]\??\((?!\?[:=!<])", match.re.pattern)
    skipped = match.start(1) - match.start()
    may_skip = (wildcard and skipped > 1) or (not skipped and "(?<" not in match.re.pattern)
    return bool(may_skip and re.search(r"(?:\d\.?|(?<![\w-])-|[Ee][-+])\Z", before))


def _hits(pattern: re.Pattern[str], path: Path, *, backward: bool = False) -> Iterator[_Hit]:
    for part in stretches(path, backward=backward):
        matches = (match for match in pattern.finditer(part.text, part.start) if match.start() < part.end)
        line, at = (part.line_at(part.end), part.end) if backward else (part.first_line, part.start)
        for match in reversed(list(matches)) if backward else matches:
            start = max(match.start(), match.start(1))
            line += part.text.count("\n", at, start) - part.text.count("\n", start, at)
            at = start
            yield _Hit(match, line)


def _collect(rule: ReadRule, pattern: re.Pattern[str], path: Path, number: Callable[[_Hit], Scaled]) -> Found:
    found, units = Found(), set[str]()
    hits = _hits(pattern, path, backward=rule.reduce == "last")
    for hit in islice(hits, 1 if rule.reduce in ("first", "last") else None):
        try:
            value, unit = number(hit)
            if unit not in units and (other := next((one for one in units if differ_in_scale(one, unit)), None)):
                raise Inapplicable(
                    f"this value is in {unit}, and an earlier one in {other}. Add suffix: si to convert both"
                )
        except ValueError as error:
            raise Fault(error, hit.line) from None
        units.add(unit)
        found.add(value, hit.line)
    if not found.values:
        raise Fault(_why_no_match(rule, path))
    return found


def _why_no_match(rule: ReadRule, path: Path) -> ValueError:
    """A label that is there but for its case or its spaces is misspelt. Any other was not written."""
    if rule.after is not None and path.stat().st_size < 1 << 22:
        loose = r"[ \t]*".join(map(re.escape, re.findall(r"\w+|\S", rule.after)))
        near = re.compile(rf"(?<!\w)({loose})(?=[\s=:]*[-+.\d])(?<!\w(?=\w))", re.IGNORECASE)
        for hit in _hits(near, path):
            # T and t are two quantities.
            if len(re.sub(r"\W", "", rule.after)) > 3 or hit.match[1].replace(" ", "") == rule.after.replace(" ", ""):
                return Inapplicable(f"'{rule.after}' is not there, but '{hit.match[1]}' is. Spell it so")
    return Absent(f"nothing for '{rule.after or rule.regex}'")


def _in_line(rule: ReadRule, line: str) -> Scaled | None:
    if rule.field is None and rule.decimal is None and (plain := _PLAIN.match(line)):
        return Scaled(float(plain[1]))
    if rule.field is None and (lead := _LEAD_IN.match(line)):
        line = line[lead.end() :]
    masked = _WITH_COMMAS.sub(lambda number: "0" * len(number[0]), line) if rule.decimal else line
    for field in islice(_FIELD.finditer(masked), (rule.field or 1) - 1, rule.field or 1):
        if rule.decimal is None and (rule.field or 1) > 1:
            _refuse_commas_among_spaces(line, field.end())
        return _read(rule, line[field.start() :], commas_separate=rule.field is not None or line.startswith(","))
    return None


def _read(rule: ReadRule, text: str, *, commas_separate: bool) -> Scaled | None:
    marked = _WITH_COMMAS.match(text) or (rule.decimal == "," and re.match(r"[-+]?\d{1,3}(?:\.\d{3})+(?!\d)", text))
    if marked and rule.decimal is not None:
        thousands = "." if rule.decimal == "," else ","
        try:
            if thousands in marked[0] and not re.fullmatch(
                rf"[-+]?\d{{1,3}}(\{thousands}\d{{3}})+(\{rule.decimal}\d+)?", marked[0]
            ):
                raise ValueError
            number = Notation.with_decimal(rule.decimal).read(marked[0])
        except ValueError:
            raise Inapplicable(f"'{marked[0]}' is not a number whose decimal mark is '{rule.decimal}'") from None
        text = repr(number) + text[marked.end() :]
    elif marked and not commas_separate and not all("." in part for part in marked[0].split(",", 1)):
        raise _unclear_comma(marked[0])
    return read_scaled(text, rule.suffix)


def _refuse_commas_among_spaces(line: str, end: int) -> None:
    """In `1,5 2,5` the commas are not what separates the fields."""
    if re.search(r"\d\s+[-+]?\d", line):
        for word in re.finditer(r"\S+", line):
            if word.start() < end and _WITH_COMMAS.fullmatch(word[0]):
                raise _unclear_comma(word[0])


def _unclear_comma(text: str) -> Inapplicable:
    return Inapplicable(
        f"in '{text[:40]}' the comma may be a decimal mark, a mark between thousands, or a separator. "
        'Add decimal: "," for the first, decimal: "." for the second, or field: 1 for the third'
    )


def _rest(match: re.Match[str], count: int) -> list[str]:
    """Up to `count` lines that follow the one in which the number was sought."""
    return match.string[match.end(1) + 1 : match.end(1) + 4096].split("\n")[:count] if match[1] is not None else []


def _is_row(line: str) -> bool:
    cells = split_row(line, SPACES)
    return not is_rule(line) and "=" not in line and 2 * count_words(cells) < len(cells)


def _refuse_a_block(rule: ReadRule, match: re.Match[str]) -> None:
    """A reduction over the first row of a block is more likely meant for all its rows."""
    width = len(split_row(match[1], SPACES))
    above = match.string[match.end() : match.start(1) - 1].split("\n")[1:][-1:]
    alike = [
        any(_is_row(line) and len(split_row(line, SPACES)) == width for line in lines)
        for lines in (above, [match[1]], _rest(match, 1))
    ]
    if alike == [False, True, True]:
        raise Inapplicable(
            f"this is the first of several rows, and reduce: {rule.reduce} would see no other. For the whole block, "
            f"write column: {rule.field or 1} in place of lines_below and field. For one row of every block, "
            "also add block: all and a window that picks the row by its first cell"
        )


def _why_no_number(rule: ReadRule, match: re.Match[str], hits: Iterator[_Hit]) -> ValueError:
    """The label is there and the number is not. Did the run fail to give it, or does the rule miss it?"""
    line, label = match[1] or "", str(rule.after).strip()
    fields = _FIELD.findall(line)
    word = fields[(rule.field or 1) - 1] if len(fields) >= (rule.field or 1) else ""
    absent = Absent(
        f"'{label}' is followed by '{word[:40]}', not a number," if word else f"the place after '{label}' is empty"
    )
    if match[1] is None or (not word and match.end(1) == len(match.string)):
        return absent
    if not rule.field and re.match(
        r"[\s=:]*(?:[-+] |[<>$\u20ac\xa3]=? ?|(?:np|numpy)\.\w+\(|(?:array|tensor)\(\[?)[-.\d]", line
    ):
        return Inapplicable(f"'{line.strip()[:40]}' is not a plain number. Make the label longer, or use a regex")
    is_assigned = label.endswith(("=", ":")) or bool(re.match(r"\s*[=:]", line))
    elsewhere = next((hit for hit in islice(hits, _OTHERS_TRIED) if _gives_number(rule, hit.match[1] or "")), None)
    if elsewhere:
        if is_assigned or rule.lines_below or _lead(match) == _lead(elsewhere.match):
            return absent
        whole = f"{_lead(match)}{match[0]}{line}".strip()
        return Inapplicable(f"'{label}' is also in '{whole[:60]}', which has no value. Make the label longer")
    numbers = [at for at, field in enumerate(fields, 1) if parse_number(field) is not None]
    next_row = next((at for at, below in enumerate(_rest(match, 4), 1) if not is_rule(below)), 0)
    if (
        rule.field
        and numbers
        and (not word or (numbers[0] == 1 and numbers[-1] > rule.field) or _is_a_name(word, line))
    ):
        return Inapplicable(
            f"field {rule.field} is {repr(word) if word else 'past the end of the line'}. "
            f"The numbers are in field {', '.join(map(str, numbers))}"
        )
    if (
        not numbers
        and next_row
        and _is_row(_rest(match, 4)[next_row - 1])
        and not (is_assigned and word and not rule.lines_below)
    ):
        return Inapplicable(
            f"the numbers are further down. Write lines_below: {rule.lines_below + next_row}, "
            "or use `column` for a table"
        )
    if numbers and not is_assigned and re.match(r"[^\d]*?(?:[=:]|\b(?:is|was))\s*[-+.\d]|\s*\S+\s+[-+]?\d*\.\d", line):
        return Inapplicable(f"'{word[:40]}' comes before the number. Make the label longer, or add field: {numbers[0]}")
    return absent


def _is_a_name(word: str, line: str) -> bool:
    return bool(re.search(rf"{re.escape(word)}\s*[=:]", line))


def _lead(match: re.Match[str]) -> str:
    """The words before the label on its line."""
    return re.sub(r"\d", "", match.string[match.string.rfind("\n", 0, match.start()) + 1 : match.start()])


def _gives_number(rule: ReadRule, line: str) -> bool:
    try:
        return _in_line(rule, line) is not None
    except ValueError:
        return False
