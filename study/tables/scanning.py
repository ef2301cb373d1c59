"""Find the rows of a table among the other lines of a solver's output.

A block is a header with its rows, including any that go on after a page break or a message.
"""

import re
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass

from shoalmap.study.tables.blocks import Block, Query, Rows, ShortRow, UnclearTable
from shoalmap.study.tables.headers import Layout, find_layout, tecplot_names, uncommented
from shoalmap.study.tables.rows import (
    MARKS,
    SPACES,
    count_words,
    is_comment,
    is_rule,
    is_value,
    split_row,
    with_plain_bars,
)
from shoalmap.study.tables.text import Stretch

_LINES_KEPT = 2000
"""Lines above a row that may hold its header. Tecplot gives each name one."""
_CONTEXT = 1 << 14
"""Characters that are kept before a mention of what is sought."""
_SHORTEST_RUN, _LONGEST_RUN = 512, 1 << 19
_REMARK = re.compile(r"\W*(?:warning|note|info)\b", re.IGNORECASE)
_PAGE_BREAK = re.compile(r"\f|\bpage\s+\d", re.IGNORECASE)
_ZONE = re.compile(r"\s*zone\b", re.IGNORECASE)
_NOT_BY_POINT = re.compile(r"\b(?:datapacking|f|zonetype)\s*=\s*(?:block|fe)", re.IGNORECASE)


@dataclass
class _Gap:
    """What has come since the last row."""

    lines: list[str]
    """Text since the last line of numbers."""
    blank: bool = False
    text: bool = False
    """Anything but comments and remarks."""
    page: bool = False


class Scanner:
    """Hands out the cells of one column, block by block."""

    def __init__(self, query: Query) -> None:
        self._query = query
        self._wanted = query.column if isinstance(query.column, str) else None
        self._hint = next(iter(re.findall(r"[^\W_]+", (self._wanted or "").lower())), "")
        self._block: Block | None = None
        self._gap = _Gap([])
        self._hint_line: int | None = None
        self._title = self._last_title = ""
        self._under_title = query.title is None
        self._line = 0
        self._page_break = ""
        """The text that last came between two rows of one block. It is likely to come again."""
        self._variables: list[str] = []
        """Tecplot's names, which hold for every later zone."""
        self.empty_title: int | None = None
        """The line of the last title, if no rows came under it."""
        self.misfit: Rows | None = None
        """The last row under a header that has the name sought, and that it does not fit."""

    def scan(self, parts: Iterable[Stretch]) -> Iterator[Rows]:
        for part in parts:
            self._line = part.first_line
            yield from self._scan(_without_carriage_control(with_plain_bars(part.text[part.start : part.end])))

    def _scan(self, text: str) -> Iterator[Rows]:
        at = row_end = 0
        lowered, mention = "", -1
        while at < len(text):
            block = self._block
            if (
                block
                and block.rows > 1
                and at == row_end
                and not (self._gap.lines or self._gap.text or self._gap.blank)
            ):
                at = yield from self._take_runs(block, text, at)
                row_end = at
            elif not block and at > mention and not self._is_near_a_header():
                lowered = lowered or text.lower()
                mention = self._next_mention(text, lowered, at)
                if (start := text.rfind("\n", at, max(at, mention - _CONTEXT)) + 1) > at:
                    self._line, self._gap, at = self._line + text.count("\n", at, start), _Gap([]), start
            if at == len(text):
                return
            end = text.find("\n", at) + 1 or len(text)
            if rows := self._take(text[at:end].rstrip("\n"), text, end):
                yield rows
                if rows.block is block and 0 < row_end < at and not rows.fault:
                    self._page_break = text[row_end - 1 : at]
                row_end = end
            at, self._line = end, self._line + 1

    def _take_runs(self, block: Block, text: str, at: int) -> Generator[Rows, None, int]:
        """Take as many rows as can be taken in bulk, in runs that double in length. Returns where they end."""
        size = _SHORTEST_RUN
        while True:
            page = (
                text.find(self._page_break, max(0, at - 1), at + size + len(self._page_break))
                if self._page_break
                else -1
            )
            if at and page == at - 1:
                after = page + len(self._page_break)
                row = text[after : text.find("\n", after) + 1].rstrip("\n")
                if not (row and block.fits(row, whole=True) and block.step_to(row).regular):
                    return at
                at, self._line = after, self._line + self._page_break.count("\n") - 1
                continue
            end = page + 1 if page >= 0 else text.rfind("\n", at, at + size) + 1 or text.find("\n", at) + 1
            if end > at and (rows := block.take_run(text[at:end], self._line)):
                yield rows
                at, size, self._line = end, min(2 * size, _LONGEST_RUN), self._line + len(rows.cells)
            elif size > _SHORTEST_RUN:
                size //= 4
            else:
                return at

    def _next_mention(self, text: str, lowered: str, at: int) -> int:
        """Where the title or the name that is sought comes next, or the end."""
        if self._under_title or self._query.title is None:
            return mention if (mention := lowered.find(self._hint, at)) >= 0 else len(text)
        return found.start() if (found := self._query.title.search(text, at)) else len(text)

    def _is_near_a_header(self) -> bool:
        near = self._hint_line is not None and self._line - self._hint_line < _LINES_KEPT
        return self._under_title and (near or not self._hint)

    def _take(self, line: str, text: str, end: int) -> Rows | None:
        """Deal with one line, which ends at `end` in `text`."""
        gap, title = self._gap, self._query.title
        gap.page = gap.page or "\f" in line
        if title and title.search(line):
            self._last_title, self._title = self._title, line.strip()
            self._under_title, self.empty_title = True, self._line
            self._keep(line)
        elif is_rule(line):
            gap.blank = True
        elif not (self._block or self._under_title) or _PAGE_BREAK.search(line.lstrip("\f")):
            self._keep(line)
        elif is_comment(line) or _REMARK.match(line):
            self._keep(line, is_text=False)
        elif (
            not (gap.lines or gap.text)
            and self._block
            and (rows := self._block.take(line, self._line, text[end - 1] == "\n", adjoining=not gap.blank))
        ):
            self._gap = _Gap([])
            if self.empty_title is not None and self.empty_title < self._block.line:
                self._under_title, self.empty_title = False, None
            return rows
        elif self._block and not gap.text and (rows := self._block.take_odd(line, self._line, _next_row(text, end))):
            return rows
        else:
            return self._after_gap(line, text, end)
        return None

    def _failed_row(self, line: str, text: str, end: int) -> Rows | None:
        block = self._block
        if not block or self.empty_title is not None:
            return None
        failed = block.take_failed(line, self._line, after_text=self._gap.text)
        if failed and self._gap.text and block.step_to(line).forward:
            # Another table may start with a NaN, as a rate of convergence does. Ordinary rows then follow.
            following = _next_row(text, end)
            if block.fits(following, whole=True) and not block.take_failed(following, self._line, after_text=True):
                return None
        return failed

    def _keep(self, line: str, *, is_text: bool = True) -> None:
        gap = self._gap
        if self._variables and _ZONE.match(line) and not tecplot_names(gap.lines):
            gap.lines += self._variables
            self._hint_line = self._line
        if not _REMARK.match(line):
            gap.lines.append(line)
        elif not gap.lines:
            return
        del gap.lines[:-_LINES_KEPT]
        gap.text, gap.page = gap.text or is_text, gap.page or bool(_PAGE_BREAK.search(line))
        if self._hint in line.lower():
            self._hint_line = self._line

    def _after_gap(self, line: str, text: str, end: int) -> Rows | None:
        """A line that follows text may start a block, go on with the open one, be a failed row, or be more text."""
        block, gap = self._block, self._gap
        failed = self._failed_row(line, text, end)
        if not re.search(r"\d|nan|inf|\*\*", line, re.IGNORECASE):
            self._keep(line)
            return failed
        whole = text[end - 1] == "\n"
        fits = block is not None and block.fits(line, whole=whole)
        layout = self._layout_for(line, text, end, fits=fits)
        if block and fits and self._goes_on(block, layout, line):
            self._gap, self.empty_title, self._under_title = _Gap([]), None, self._query.title is None
            return block.take(line, self._line, whole, adjoining=False)
        if block and failed and not _has_like_header(block, layout):
            self._keep(line)
            return failed
        if not (whole or block) and self._is_cut_off(line, layout):
            self.misfit = Rows(None, self._line, [""], fault=ShortRow())
            return None
        if layout and self._under_title and self._has_column(layout):
            return self._open(layout, line, text[end : end + 4096], whole=whole)
        cells = split_row(line, _separator_of(line))
        if block and fits:
            self._block = None
            if not self._is_clearly_over(block, layout, line):
                self._gap = _Gap([])
                return block.unclear(
                    self._line, "may go on with the table above it, or start another. Give the table's title in `after`"
                )
        if 2 * count_words(cells) < len(cells) and "=" not in line and (is_value(cells[0]) or layout):
            self._note_misfit(cells, layout)
            # The first rows may be odd ones, such as a count, so a file's opening header is kept for the next.
            is_opening = self._line <= len(gap.lines) + 2 and not gap.text
            if block or not (is_opening or (self.misfit and self.misfit.line == self._line)):
                gap.lines, self._hint_line = [], None
            gap.text = True
        else:
            self._keep(line)
        return None

    def _layout_for(self, line: str, text: str, end: int, *, fits: bool) -> Layout | None:
        """What the lines above make of `line`, if it could be the first row of a table."""
        above, wanted = self._gap.lines, self._wanted
        if wanted is not None and not fits and not (self._hint_line is not None and above):
            return None
        if "=" in line or _ZONE.match(line):
            return None
        separator = _separator_of(line)
        cells = split_row(line, separator)
        words = count_words(cells)
        if words == len(cells) and not any(
            count_words(split_row(line, mark)) <= line.count(mark) for mark in MARKS if mark in line
        ):
            return None
        layout = find_layout(above, line, wanted)
        if not is_value(cells[0]) and not (layout and layout.separator != SPACES and all(layout.names)):
            others = split_row(_next_row(text, end), separator)
            if len(others) == len(cells) and others[0] and is_value(others[0]):
                return None  # A header with numbers for names.
        if wanted is not None:
            return layout
        if layout and 2 * words <= len(cells) + 2 * (separator != SPACES):
            return layout
        return Layout(separator, len(cells)) if 2 * words < len(cells) + (words == 1 and separator != SPACES) else None

    def _is_cut_off(self, line: str, layout: Layout | None) -> bool:
        """Whether `line`, which ends the file, is a first row that stops before the column that its header has."""
        column, above = self._query.column, self._gap.lines
        if not self._under_title or not is_value(line.strip()[:2]):
            return False
        if isinstance(column, str):
            if (layout and layout.places(column)) or not re.search(
                rf"(?<!\w){re.escape(column)}(?!\w)", "\n".join(above)
            ):
                return False
        elif layout and column <= layout.width:
            return False
        widths = [len(split_row(header, _separator_of(header))) for header in map(uncommented, above[-3:])]
        legends = sum("legend" in header for header in above)
        return len(split_row(line, layout.separator if layout else _separator_of(line))) < max(
            *widths, len(tecplot_names(above)), legends + 1
        )

    def _has_column(self, layout: Layout) -> bool:
        return self._wanted is None or bool(layout.places(self._wanted))

    def _goes_on(self, block: Block, layout: Layout | None, line: str) -> bool:
        """Whether `line`, which has the shape of the block's rows, is the next of them."""
        gap, step = self._gap, block.step_to(line)
        if any(map(_ZONE.match, gap.lines)):
            return False
        if self.empty_title is not None:
            return gap.page and self._title == self._last_title and step.forward
        names = layout.names if layout else []
        if names and names == block.layout.names:
            assert layout
            same_title = layout.title == block.layout.title or not layout.title
            if len(gap.lines) <= 2 and not layout.title and not block.is_ordered:
                return True
            if self._query.title:
                return not (step.back or layout.title) or (step.regular and not (gap.page or gap.blank))
            return (step.regular and layout.title.find("(") < 0) or (same_title and not step.back)
        if _has_like_header(block, layout):
            return False
        if not gap.text:
            return not (names and step.back)
        if not block.layout.names and (self._query.title or gap.blank):
            return False
        return (step.regular and not (names and gap.blank)) or (step.forward and not (names or gap.blank))

    def _is_clearly_over(self, block: Block, layout: Layout | None, line: str) -> bool:
        """Whether rows of the same shape, which do not simply go on, surely belong to another table."""
        step, blank, names = block.step_to(line), self._gap.blank, layout.names if layout else []
        if _has_like_header(block, layout):
            return True
        if step.forward and not blank and block.layout.names:
            return False
        return bool(self._query.title or (names and not step.regular) or (blank and not step.forward))

    def _open(self, layout: Layout, line: str, sample: str, *, whole: bool) -> Rows | None:
        above = self._gap.lines
        if self._query.title and self._is_under_another_title(above):
            self._block, self._under_title = None, False
            return None
        block = Block(self._query, layout, self._line, line, sample)
        if (
            block.is_doubtful
            and self._wanted is not None
            and not (is_value(block.first_cell) and (self._wanted in layout.names or not layout.title))
        ):
            self._keep(line)
            return None
        if tecplot_names(above) and any(map(_NOT_BY_POINT.search, above)):
            block.fault = UnclearTable(
                "this Tecplot zone is not a table of points. Have it written with DATAPACKING=POINT, and no elements"
            )
        rows = block.take(line, self._line, whole, adjoining=True)
        if block.is_doubtful and self._block and not self._block.is_doubtful:
            self._keep(line)
            return None
        self._block, self._gap, self._hint_line, self._page_break = block, _Gap([]), None, ""
        if names := tecplot_names(above):
            self._variables = ["VARIABLES = " + " ".join(f'"{name}"' for name in names)]
        if not block.is_doubtful or self._wanted is not None or layout.columns:
            self._under_title, self.empty_title = self._query.title is None, None
        return rows

    def _is_under_another_title(self, above: list[str]) -> bool:
        """Whether a like title came between the one sought and these rows, as when a block is empty."""
        words = set(re.findall(r"[^\W\d]{2,}", self._title))
        at = max((at for at, line in enumerate(above) if line.strip() == self._title), default=-1)
        return any(
            len(words & set(re.findall(r"[^\W\d]{2,}", line))) > max(2, len(words) / 3) for line in above[at + 1 :]
        )

    def _note_misfit(self, cells: list[str], layout: Layout | None) -> None:
        wanted = self._wanted
        if wanted is None or layout or not self._under_title or self._hint_line is None:
            return
        for header in reversed(self._gap.lines[-3:]):
            names = tecplot_names(self._gap.lines) or split_row(uncommented(header), _separator_of(header))
            is_like_last = self._block is None or names[:1] == self._block.layout.names[:1]
            if is_like_last and wanted.casefold() in map(str.casefold, names) and "=" not in names:
                self.misfit = Rows.misfit(self._line, len(names), len(cells))
                return


def _has_like_header(block: Block, layout: Layout | None) -> bool:
    return bool(layout and layout.names and layout.names[:1] == block.layout.names[:1])


def _without_carriage_control(text: str) -> str:
    """Where a 1 in the first column starts each page, a 0 there only spaces the lines, as in Nastran's output."""
    return text.replace("\n0 ", "\n  ") if "PAGE" in text and re.search(r"\n1 .* PAGE +\d+ *\n", text) else text


def _next_row(text: str, start: int) -> str:
    return next((line for line in text[start : start + 4096].split("\n", 4)[:4] if not is_rule(line)), "")


def _separator_of(line: str) -> str:
    """For a line that is seen alone."""
    for mark in ";|":
        if mark in line:
            return mark
    if "," in line and not re.search(r"\d\s+[-+.\d(]", re.sub(r'"[^"]*"|\d[-/]\d+\s+\d+:', "", line)):
        return ","
    return "\t" if "\t\t" in line.strip() and " " not in line else SPACES
