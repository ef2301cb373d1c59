"""Which of the lines above a row is its header, and which cells each name stands over."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from shoalmap.study.tables.cells import fold, unguard
from shoalmap.study.tables.numbers import parse_number
from shoalmap.study.tables.rows import MARKS, SPACES, count_words, group_sizes, is_comment, is_value, spans, split_row

_LINES_BETWEEN = 6
"""At most this many lines, comments aside, lie between a header and its first row."""
_COMMENT_MARK = re.compile(r"^\s*(?:[#%!]+|//)")
_NAME = re.compile(r'"([^"]*)"|([^\s",]+(?:,[^\s",]+\))?(?:\s+(?:\([^()]*\)|\[[^\[\]]*\]))?)')
_BRACKETED_NAMES = re.compile(r"(?<!\w)\w*\(((?=[^()]*(?:\(\w*\)[^()]*)*?\s)(?:[^()]|\(\w*\))*)\)")
_NAMES_IN_TITLE = re.compile(r"\w \(([^(),]+(?:,[^(),]+)+)\)")
_NUMBERING = re.compile(r"^(?:\d+:|\[\d+\]|\(\d+\))\s*(?=[^\W\d])")
_PLAIN_UNIT = (
    r"(?:[kMGmcuµn]?(?:m|s|g|N|Pa|J|W|V|A|Hz|K|Nm|eV|bar|rad|mol)"
    r"|°?[CF]|deg[CF]?|°|rpm|sec|min|hr?|ft|in|lbf?|[pk]si|[-%1])"
)
_UNIT = re.compile(rf"|\(.*\)|\[.*\]|<.*>|{_PLAIN_UNIT}(?:[-*/.^·]*(?:{_PLAIN_UNIT}|[23²³]))*", re.IGNORECASE)
_VARIABLES = re.compile(r"\s*variables\s*=", re.IGNORECASE)
_LEGEND = re.compile(r'@\s*(?:s(\d+)\s+legend|legend\s+string\s+(\d+)|([xy])axis\s+label|(title))\s+"(.*)"')


@dataclass(frozen=True)
class Heading:
    text: str
    name: str
    """`text` without its unit."""
    unit: str | None

    @classmethod
    def of(cls, cell: str) -> Heading:
        text = re.sub(r"^(?:# |% ?(?=[^\W\d]\w*_))", "", unguard(cell))
        parts = re.fullmatch(r"(.+?)\s*(?:\((.*)\)|\[(.*)\]|\s/\s(.*))", text, re.DOTALL)
        return cls(text, parts[1], parts[2] or parts[3] or parts[4]) if parts else cls(text, text, None)

    @property
    def keys(self) -> set[str]:
        return {fold(self.text), fold(self.name)}


@dataclass(frozen=True)
class Layout:
    """How a table's rows are split, and what their cells are called."""

    separator: str
    width: int
    columns: tuple[tuple[str, range], ...] = ()
    """Each name with the cells under it, which are several for a vector."""
    title: str = ""
    """What tells this table from another with the same names."""

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.columns]

    def places(self, wanted: str) -> list[range]:
        """The columns called `wanted`. Only if none is spelt just so do case, spaces and units not matter."""
        for exactly in (str.strip, str.casefold):
            if found := [cells for name, cells in self.columns if exactly(name) == exactly(wanted)]:
                return found
        return [cells for name, cells in self.columns if _is_called(name, wanted)]


def _is_called(name: str, wanted: str) -> bool:
    return len(name) < 500 and fold(wanted) in Heading.of(_NUMBERING.sub("", name)).keys


def uncommented(line: str) -> str:
    """`line` with spaces for its comment mark, so that its words keep their places."""
    return _COMMENT_MARK.sub(lambda mark: " " * len(mark[0]), line)


def split_header(line: str, width: int) -> list[str]:
    """The names in a header that spaces divide: `width` of them, if it can be so divided."""
    namings = _namings(_unwrapped(line))
    return next((names for names in namings if len(names) == width), namings[0] if namings else [])


def is_units(line: str) -> bool:
    """Whether every word is bracketed, as in `(s) (m)`."""
    return re.fullmatch(r"(?:\s*[(\[](?!\d)[^\s()\[\]]*[)\]])+\s*", line) is not None


def _unwrapped(header: str) -> str:
    """Without a comment mark, or the brackets that Fluent puts round the whole line."""
    return header.strip()[1:].removesuffix(")") if header.startswith('("') else uncommented(header)


def find_layout(above: Sequence[str], row: str, wanted: str | None = None) -> Layout | None:
    """The layout that the nearest header among the lines `above` gives to `row`.

    With `wanted`, a header higher up is taken if it has that name and the nearer ones give only units.
    """
    if declared := _declared_names(above, row):
        return declared
    nearest, distance = None, 0
    for at in reversed(range(len(above))):
        header = above[at]
        distance += not is_comment(header)
        if distance > _LINES_BETWEEN:
            break
        fitting = list(_layouts(header, row, wanted))
        for layout in fitting:
            if wanted is None or layout.places(wanted):
                title = layout.title or next((line for line in reversed(above[:at]) if not is_comment(line)), "")
                found = Layout(layout.separator, layout.width, layout.columns, re.sub(r"[\d\s.+-]+", "", title))
                if wanted is not None or not _only_units(layout) or at == 0:
                    return found
        nearest = nearest or next(iter(fitting), None)
        # A title can have as many words as there are columns, so nothing above a true header is one.
        if any(_is_true_header(layout, header) for layout in fitting) and not _fills(above[at - 1] if at else "", row):
            break
    return nearest


def _only_units(layout: Layout) -> bool:
    """Also true of a label that leads the row, as in `Units: m s`."""
    names = layout.names
    return all(map(_UNIT.fullmatch, names[1:] if names[0].lower().startswith("unit") else names))


def _is_true_header(layout: Layout, line: str) -> bool:
    # Short names such as `time F` pass for units, but units in a comment are bracketed.
    bare_comment = is_comment(line) and not re.search(r"[(\[]", line)
    return sum(len(cells) for name, cells in layout.columns if name) == layout.width and (
        bare_comment or not _only_units(layout)
    )


def _fills(line: str, row: str) -> bool:
    """Whether `line` has a name for each cell of `row`, between the same commas or tabs. No title has."""
    return any(mark in row and line.count(mark) == row.count(mark) and all(split_row(line, mark)) for mark in MARKS)


def _layouts(header: str, row: str, wanted: str | None) -> Iterator[Layout]:
    """Each way in which `header` could name the cells of `row`, the likeliest first."""
    text = _unwrapped(header)
    marks = [mark for mark in MARKS if mark in text.strip(" ") and mark in row.strip(" ")]
    for mark in marks:
        if layout := _between_marks(text, row, mark):
            yield layout
            if mark != "\t":
                return
    if any(mark in ";|" or (mark == "," and not _NAMES_IN_TITLE.search(text)) for mark in marks):
        return
    cells = split_row(row, SPACES)
    numbered = wanted is None or parse_number(wanted) is not None or text != header
    namings = [names for names in _namings(text) if _could_be_names(names, numbered=numbered)]
    counted = [names for names in namings if len(names) == len(cells) and not _label_juts_out(text, row, cells)]
    # Names of several words can match the count of cells by chance, so where they stand is better evidence.
    if namings and not (counted and counted[0] in _namings(text)[:-1]):
        yield from _aligned(text, row, len(cells))
    yield from (_in_order(SPACES, names, [1] * len(names)) for names in counted)
    for names in namings:
        if len(names) < len(cells) and len(names) == len(sizes := group_sizes(row)) and sum(sizes) == len(cells):
            yield _in_order(SPACES, names, sizes)
        elif len(names) == len(cells) - 1 and names in namings[:1] and _has_row_name(row, cells):
            yield _in_order(SPACES, ["", *names], [1] * len(cells))
    if listed := _NAMES_IN_TITLE.search(text):
        names = split_row(listed[1], ",")
        names = [""] * cells[0].isdigit() * (len(names) == len(cells) - 1) + names
        if len(names) == len(cells):
            yield Layout(SPACES, len(cells), _in_order(SPACES, names, [1] * len(names)).columns, text)
    for mark in ",;":
        if mark in row and mark not in marks and not re.search(r"\d\s+[-+.\d]", row):
            width = len(_trimmed(split_row(row, mark)))
            yield from (_in_order(mark, names, [1] * width) for names in namings if len(names) == width > 1)


def _between_marks(text: str, row: str, mark: str) -> Layout | None:
    names, cells = _trimmed(split_row(text, mark)), split_row(row, mark)
    if not names or (is_value(names[0]) and parse_number(names[0]) is not None):
        return None
    if mark == "\t" and (
        "\t\t" in text or "(" in row or any(re.fullmatch(r"[-+.\deE]+( +[-+.\deE]+)+", cell) for cell in cells)
    ):
        return None
    # Between commas, the cell too many may come from a decimal comma.
    if len(_trimmed(cells)) == len(names) + 1 and _has_row_name(row, cells) and (mark != "," or "." in row):
        names = ["", *names]
    if len(_trimmed(cells)) > len(names):
        return None
    # Some programs leave out the empty cells that end a row.
    if len(cells) < len(names) and (2 * count_words(cells) > len(cells) or (mark == "\t" and " " not in text.strip())):
        return None
    return _in_order(mark, names, [1] * len(names))


def _has_row_name(row: str, cells: list[str]) -> bool:
    """R leaves the column of row names without a heading."""
    return row.lstrip().startswith('"') or (not is_value(cells[0]) and count_words(cells) == 1)


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at for at, cell in enumerate(cells, 1) if cell), default=0)]


def _namings(text: str) -> list[list[str]]:
    """The names in a header that spaces divide, under each idea of where one ends."""

    def words(line: str) -> list[str]:
        return [quoted or bare for quoted, bare in _NAME.findall(line.replace("|", " "))]

    namings = [words(text), re.split(r"\s{2,}|\t", text.strip())]
    if '"' not in text and _BRACKETED_NAMES.search(text):
        namings.insert(0, words(re.sub(r"\((?=\s)|(?<=\s)\)", " ", _BRACKETED_NAMES.sub(r" \1 ", text))))
    return [names for names in namings if any(names)]


def _could_be_names(names: list[str], *, numbered: bool) -> bool:
    """Only a comment, or a header in which a number is sought, has numbers for names, as that of probes has."""
    words = " ".join(names).split()
    if parse_number(names[0]) is not None or "=" in words:
        return False
    return not any(parse_number(name) is not None for name in names) or (numbered and "(" not in "".join(words))


def _in_order(separator: str, names: list[str], sizes: list[int]) -> Layout:
    places = [range(start, end) for start, end in pairwise([0, *accumulate(sizes)])]
    return Layout(separator, sum(sizes), tuple(zip(names, places, strict=True)))


def _label_juts_out(text: str, row: str, cells: list[str]) -> bool:
    """Whether the row starts with a word that lies to the left of every name, and so has none."""
    return not is_value(cells[0]) and "\t" not in text + row and spans(row)[0][1] <= spans(text)[0][0] > 2


def _aligned(text: str, row: str, width: int) -> Iterator[Layout]:
    """The layout of a header that is set out over its columns, though it has more or fewer words."""
    under = spans(row)
    if "\t" in text + row or len(under) != width or 2 * len(re.findall(r"\S {2,}(?=\S)", text)) < width - 1:
        return
    names, beside = [""] * width, 0
    for start, end in spans(text):
        over = [at for at, (left, right) in enumerate(under) if left < end and start < right]
        if len(over) > 1:
            if text[end:].strip():
                return
            names[over[0] :] = [text[start:end]] * (width - over[0])  # As Fluent's time/iter stands over two.
            break
        if not over and text[start - 2 : start - 1].strip() and beside:
            over = [beside - 1] if start < under[-1][1] else []
        if over:
            if names[over[0]] and text[start - 2 : start].isspace():
                return
            names[over[0]] = f"{names[over[0]]} {text[start:end]}".strip()
        beside = over[0] + 1 if over else 0
    if width > 1 and all(names[1:]):
        yield _in_order(SPACES, names, [1] * width)


def _declared_names(above: Sequence[str], row: str) -> Layout | None:
    """The names that Tecplot's `VARIABLES =` or the legends of a Grace (.xvg) file give."""
    width = len(split_row(row, SPACES))
    if names := tecplot_names(above):
        fits = (mark for mark in (SPACES, ",") if len(_trimmed(split_row(row, mark))) == len(names))
        return next((_in_order(mark, names, [1] * len(names)) for mark in fits), None)
    legends = {
        found[1] or found[2] or found[3] or found[4]: found[5] for line in above if (found := _LEGEND.match(line))
    }
    if not legends:
        return None
    names = [legends.get("x", ""), *(legends.get(str(at), "") for at in range(width - 1))]
    if any(re.match(r"@\s*type\s+xy\w", line, re.IGNORECASE) for line in above):
        names[2:] = [""] * (width - 2)  # Each set has error bars, so legends and columns do not pair off.
    columns = list(_in_order(SPACES, names, [1] * width).columns)
    if width == 2 and not names[1]:
        columns[1:] = [(name, range(1, 2)) for name in dict.fromkeys(legends.get(key, "") for key in ("y", "title"))]
    return Layout(SPACES, width, tuple(columns))


def tecplot_names(lines: Sequence[str]) -> list[str]:
    """The names after the last `VARIABLES =` in `lines`, which go on over further lines that start with a quote."""
    for at in reversed(range(len(lines))):
        if start := _VARIABLES.match(lines[at]):
            text = lines[at][start.end() :]
            for line in lines[at + 1 :]:
                if not (line.lstrip(" ,\t").startswith('"') or text.rstrip(" \\").endswith(",") or not text.strip()):
                    break
                text += " " + line
            return [
                quoted or bare
                for quoted, bare in _NAME.findall(text.replace("\\ ", " ").replace("'", '"').rstrip("\\"))
            ]
    return []
