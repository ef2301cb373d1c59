"""Copy an example study to start from."""

import json
import shutil
from pathlib import Path

import shoalmap.examples
from shoalmap.schema import study_schema
from shoalmap.study.errors import StudyError, suggest

_EXAMPLES = Path(shoalmap.examples.__file__).parent


def example_names() -> list[str]:
    return sorted(path.parent.name for path in _EXAMPLES.glob("*/study.yaml"))


def copy_example(name: str, folder: Path, *, keep_edits: bool = False) -> Path:
    """Write the example into `folder` and return its study file. No file of the user's is ever overwritten."""
    example = name.strip().lower().replace("_", "-")
    if example not in example_names():
        raise StudyError(f"there is no example '{name}'. {suggest(name, example_names())}")
    files = [path for path in (_EXAMPLES / example).iterdir() if path.is_file()]
    for path in files:
        copy = folder / path.name
        if copy.exists() and not keep_edits and copy.read_bytes() != path.read_bytes():
            raise StudyError(f"{copy} exists already. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path in files:
        if not (folder / path.name).exists():
            shutil.copy(path, folder)
    if not (folder / "study.schema.json").exists():
        (folder / "study.schema.json").write_text(json.dumps(study_schema(), indent=1))
    return folder / "study.yaml"
