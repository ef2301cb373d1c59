"""One input file of OpenFAST, TurbSim or ROSCO, edited in place so that all else in it stays as it was."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from shoalmap.study.errors import StudyError
from shoalmap.study.tables.numbers import parse_number

_QUOTED = r"""@?(?:"[^"]*"|'[^']*')"""
_PLAIN = r"(?:[-+.]*\d[\d.]*(?:[ed][-+]?\d+)?|\.?true\.?|\.?false\.?|t|f|default)(?=[\s,!]|$)"
_VALUE = rf"(?:{_QUOTED}|{_PLAIN})"
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_NAME = r"(?:\s*!\s*|\s+)(?P<name>[a-z][\w]*(?:\(\d+\))?)"
# A line holds its values, then the name (after ! for ROSCO), then a description. Where the value is a bare word,
# only the mark that opens the description tells the line from prose or a table's header.
_ENTRY_FORMS = (
    re.compile(rf"\s*(?P<value>{_VALUE}(?:[\s,]+{_VALUE})*+,?){_NAME}", re.IGNORECASE),
    re.compile(rf"\s*(?P<value>[^\s!#=\"'-]\S*){_NAME}\s+[^\w\s.(]\s", re.IGNORECASE),
)
_NOT_ONLY_NUMBERS = re.compile(r"[^-+\d.,\sEe]")
# Matched with the next line, since the same heading can stand above ordinary entries.
_CHANNELS_OPEN = re.compile(
    rf"[ \t]*OutList\w*\s|-+ *(?:OUTPUTS|OUTPUT CHANNELS|S\w+OutList)\b.*\n(?!\s*{_PLAIN})", re.IGNORECASE
)
_CHANNELS_CLOSE = re.compile(r"\s*[\"']?END|---|===", re.IGNORECASE)


@dataclass
class Entry:
    """A line that gives a name its values or, with no name, a line that may hold a file's name."""

    name: str
    before: str
    value: str
    after: str
    heading: str = ""
    """Of the section that it stands in."""
    chosen: bool = False
    """Whether the study set it."""

    @property
    def stem(self) -> str:
        """The name in lower case, without an index such as (2)."""
        return self.name.lower().partition("(")[0]

    @property
    def words(self) -> list[str]:
        return [unquoted(word) for word in _WORD.findall(self.value)]

    def replace_word(self, old: str, new: str) -> None:
        def swap(word: re.Match[str]) -> str:
            if unquoted(word[0]) != old:
                return word[0]
            return word[0].replace(old, new) if " " not in new or word[0][-1] in "\"'" else f'"{new}"'

        self.value = _WORD.sub(swap, self.value)

    def __str__(self) -> str:
        return self.before + self.value + self.after


def unquoted(word: str) -> str:
    return word.removeprefix("@").strip("\"'")


def spelled(value: object) -> str:
    """`value` as Fortran reads it. A whole number has no point, so that it suits an integer entry too."""
    if isinstance(value, list | tuple):
        return " ".join(map(spelled, value))
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**31:
        return str(int(value))
    if isinstance(value, str) and not re.fullmatch(rf"(?:{_PLAIN}[\s,]*)+", value, re.IGNORECASE):
        return f'"{value}"'
    return str(value)


class InputFile:
    def __init__(self, path: Path, module: str) -> None:
        self.path = path
        self.module = module
        """Such as ElastoDyn. A file below a module's own is called after the entry that names it."""
        self.channels: list[str] = []
        """The output channels that it lists."""
        self._channels_at: int | None = None
        text = path.read_bytes().decode("utf-8-sig", errors="surrogateescape")
        self._lines: list[str | Entry] = [*self._parse(text.split("\n"))]
        self.entries = [line for line in self._lines if isinstance(line, Entry)]

    def _parse(self, lines: list[str]) -> Iterator[str | Entry]:
        listing, heading = False, ""
        for number, (line, following) in enumerate(pairwise([*lines, ""])):
            if _CHANNELS_OPEN.match(f"{line}\n{following}"):
                listing = True
                self._channels_at = self._channels_at or number + 1
                yield line
            elif listing:
                listing = not _CHANNELS_CLOSE.match(line)
                if listing and (word := _WORD.search(line)):
                    self.channels += re.findall(r"\w+", word[0])
                yield line
            elif not _NOT_ONLY_NUMBERS.search(line) or line.lstrip().startswith(("!", "#", "--", "==")):
                heading = line if line.startswith(("--", "==")) else heading
                yield line
            elif match := _ENTRY_FORMS[0].match(line) or _ENTRY_FORMS[1].match(line):
                before, after = line[: match.start("value")], line[match.end("value") :]
                yield Entry(match["name"], before, match["value"], after, heading)
            else:
                yield Entry("", "", line, "")

    def find(self, name: str) -> list[Entry]:
        """The entries called `name`, in any letter case. `PreCone` finds `PreCone(1)` to `PreCone(3)`."""
        return [entry for entry in self.entries if entry.name and name.lower() in (entry.name.lower(), entry.stem)]

    def require(self, name: str) -> list[Entry]:
        if found := self.find(name):
            return found
        raise StudyError(f"{self.path} has no entry {name}. Check that it is an input file for {self.module}.")

    def word(self, name: str) -> str:
        return self.require(name)[0].words[0]

    def numbers(self, name: str) -> list[float]:
        entry = self.require(name)[0]
        numbers = [number for number in map(parse_number, entry.words) if number is not None]
        if len(numbers) < len(entry.words):
            raise StudyError(f"{self.path}: {entry.name} is {entry.value}. It must be a number.")
        return numbers

    def number(self, name: str) -> float:
        return self.numbers(name)[0]

    def flag(self, name: str) -> bool:
        return self.word(name).lower().lstrip(".").startswith("t")

    def set(self, name: str, value: object, source: str = "the adapter") -> None:
        """Set an entry that `source` is in charge of."""
        if any(entry.chosen for entry in self.require(name)):
            raise StudyError(f"the study sets {name}, but {source} decides it. Remove {name}.")
        self.set_default(name, value)

    def set_default(self, name: str, value: object) -> None:
        """Set an entry, unless the study has."""
        for entry in self.require(name):
            if not entry.chosen:
                entry.value = spelled(value)

    def add_channel(self, channel: str) -> None:
        if self._channels_at is None:
            raise StudyError(f"{self.path} has no list of outputs to add {channel} to. Give it an OutList.")
        if channel.lower() not in map(str.lower, self.channels):
            self._lines.insert(self._channels_at, channel)
            self.channels.append(channel)

    def write(self, path: Path) -> None:
        path.write_bytes("\n".join(map(str, self._lines)).encode(errors="surrogateescape"))
