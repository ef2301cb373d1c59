"""Results kept between invocations, so that a peer runs once and the tables can be drawn again."""

import hashlib
import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build"


def model_sources() -> list[Path]:
    return [path for folder in ("surrogates", "acquisitions") for path in (ROOT / folder).rglob("*.py")]


def digest(files: Iterable[Path], settings: str = "") -> str:
    """A name for the code behind a result, so that an old result never passes for a new one."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files)) + settings.encode()).hexdigest()[:12]


def kept(stem: Path, measure: Callable[[], Any] | None) -> Any:
    """What `measure` returns, as JSON. It is called only if no such result is kept."""
    path = stem.with_name(f"{stem.name}.json")
    if measure and not path.exists():
        print(f"running {stem.name}", file=sys.stderr)
        result = json.dumps(measure(), default=asdict)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(result)
    return json.loads(path.read_text())
