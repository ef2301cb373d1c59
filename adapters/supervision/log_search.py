"""Look for a pattern in a file that may be huge, and may still be growing."""

import codecs
import io
import re
from pathlib import Path

_PIECE_BYTES = 1 << 21
_OVERLAP = 1 << 17
"""A match of up to half this many characters is found wherever the pieces meet."""
# Whether such a pattern matches depends on lines that may be still to come.
_LOOKS_AHEAD = re.compile(r"\\Z|\(\?!.*(?:\\[nsWD]|\[\^)|\(\?\w*s.*\(\?!")


class LogSearch:
    """Sees the file as `read_text` would give it. Each call goes on from where the last one stopped."""

    def __init__(self, pattern: str, path: Path) -> None:
        self._pattern, self._path = re.compile(pattern, re.MULTILINE), path
        self._margin = _OVERLAP // 2 if _LOOKS_AHEAD.search(pattern) else 0
        self._restart()

    def _restart(self) -> None:
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("replace"), True)
        self._text, self._start, self._offset, self._last_bytes = "", 0, 0, b""
        self.found: str | None = None
        """The words that matched."""

    def advance(self, size: int | None = None) -> bool:
        """Search the next piece's whole lines, within the file's first `size` bytes. False if there was no more."""
        if not self._path.is_file():
            self._restart()
            return False
        with self._path.open("rb") as file:
            file.seek(self._offset - len(self._last_bytes))
            if file.read(len(self._last_bytes)) != self._last_bytes:  # It was written anew.
                self._restart()
                file.seek(0)
            wanted = _PIECE_BYTES if size is None else min(_PIECE_BYTES, max(size - self._offset, 0))
            piece = b"" if self.found else file.read(wanted)
        if piece:
            self._offset += len(piece)
            self._last_bytes = (self._last_bytes + piece[-256:])[-256:]
            self._text += self._decoder.decode(piece)
            whole = self._text.rfind("\n") + 1
            whole = whole if len(self._text) - whole < _OVERLAP // 2 else len(self._text) - _OVERLAP // 2
            self._search(whole, whole - self._margin)
            if len(self._text) > _OVERLAP:
                self._text, self._start = self._text[-_OVERLAP:], 1
        return bool(piece)

    def finish(self, size: int | None = None) -> str | None:
        """Search to the end of the file, or of its first `size` bytes."""
        while self.advance(size):
            pass
        if not self.found:
            self._text += self._decoder.decode(b"", True)
            self._search(len(self._text), len(self._text) + 1)
        return self.found

    def _search(self, end: int, settled: int) -> None:
        match = self._pattern.search(self._text, self._start, end)
        if match and match.start() < settled and match.end() <= settled:
            self.found = words_of(match)


def words_of(match: re.Match[str]) -> str:
    return " ".join(match[0].split())[:120] or match.re.pattern
