"""Run what the manual shows. Each page runs in an empty folder, from top to bottom.

A block with a title is written to that file. `console` blocks run their `$` lines; `python` blocks share their names.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def is_runnable(page):
    return any(kind in ("console", "python") and not title for kind, title, _ in BLOCK.findall(page.read_text()))


@pytest.mark.parametrize("page", list(filter(is_runnable, PAGES)), ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_snippets(page, tmp_path):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    script = []
    for kind, title, text in BLOCK.findall(page.read_text()):
        if title:
            script.append(f"open({title!r}, 'w').write({text!r})")
        elif kind == "python":
            script.append(text)
        elif kind == "console":
            lines = [line[2:] for line in text.splitlines() if line.startswith("$ ")]
            script += [f"__import__('subprocess').check_call({line!r}, shell=True)" for line in lines]
    (tmp_path / "_page.py").write_text("\n".join(script))
    done = subprocess.run([sys.executable, "_page.py"], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
