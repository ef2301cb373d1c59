"""Go through a text file of any size in little memory, from its start or from its end."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

WHOLE = 16 << 20
"""A file of up to this many bytes is one stretch."""
_STRETCH = 2 << 20
_LOOK_AHEAD = 1 << 19
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")


@dataclass(frozen=True)
class Stretch:
    """Whole lines of a file in `text[start:end]`, with a little of what lies on either side."""

    text: str
    start: int
    end: int
    first_line: int
    """Negative if counted from the file's end, where the last line is -1."""

    def line_at(self, position: int) -> int:
        return self.first_line + self.text.count("\n", self.start, position)


def stretches(path: Path, *, backward: bool = False) -> Iterator[Stretch]:
    size = path.stat().st_size
    with path.open("rb") as file:
        if size <= WHOLE:
            text = _decoded(file.read())
            yield Stretch(text, 0, len(text) + 1, 1)
            return
        line = 0 if backward else 1
        offsets = range(0, size, _STRETCH)
        for offset in reversed(offsets) if backward else offsets:
            start, end = _line_start(file, offset), min(size, _line_start(file, offset + _STRETCH))
            if start >= end:
                continue
            file.seek(start)
            own = _decoded(file.read(end - start))
            ahead = _decoded(file.read(_LOOK_AHEAD) + file.readline(_LOOK_AHEAD))
            before, count = "\n" if start else "", own.count("\n") + (end == size and not own.endswith("\n"))
            yield Stretch(before + own + ahead, len(before), len(before) + len(own), line - count * backward)
            line += -count if backward else count


def _line_start(file: BinaryIO, offset: int) -> int:
    file.seek(offset)
    return offset + len(file.readline(_LOOK_AHEAD)) if offset else 0


def _decoded(data: bytes) -> str:
    text = data.decode("utf-8-sig", "replace")
    text = _COLOUR.sub("", text) if "\x1b" in text else text
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def is_utf16(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(64)
    return start[:2] in (b"\xff\xfe", b"\xfe\xff") or (start.count(0) >= 4 and start.count(0) * 2 == len(start))
