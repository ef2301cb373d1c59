"""Run what the manual shows, and follow its links. docs/reference/architecture.md says which blocks are run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
import yaml

import shoalmap
from shoalmap.cli import app
from shoalmap.cli.starting import copy_example, example_names
from shoalmap.study.spec.cluster import ClusterKeys
from shoalmap.study.spec.reading import ReadRule
from shoalmap.study.spec.simulator import SimulatorKeys
from shoalmap.study.spec.study import Study
from shoalmap.testing import check_adapter

CHECKOUT = Path(__file__).parents[1]
TUTORIAL = CHECKOUT / "docs/tutorial.md"
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: (title|update)="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
LINK = re.compile(r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)')


def name_of(page):
    return str(page.relative_to(CHECKOUT))


def is_runnable(page):
    return any(kind in ("console", "python") and not use for kind, use, _, _ in BLOCK.findall(page.read_text()))


def run_blocks(page_text, folder):
    """As one script, so that the Python blocks share their names."""
    script = []
    for kind, use, file, text in BLOCK.findall(page_text):
        if use == "title":
            script.append(f"open({file!r}, 'w').write({text!r})")
        elif use == "update":
            script.append(f"import yaml; _keys = yaml.safe_load(open({file!r})) | yaml.safe_load({text!r})")
            script.append(f"open({file!r}, 'w').write(yaml.safe_dump(_keys, sort_keys=False))")
        elif kind == "python":
            script.append(text)
        elif kind == "console":
            lines = [line[2:] for line in text.splitlines() if line.startswith("$ ")]
            script += [f"__import__('subprocess').check_call({line!r}, shell=True)" for line in lines]
    (folder / "_page.py").write_text("\n".join(script))
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([sys.executable, "_page.py"], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


LONG = ("changing-a-study", "confidence", "python", "report", "safe-box", "trade-offs", "uncertain-inputs")
RUNNABLE = [page for page in PAGES if is_runnable(page) and page != TUTORIAL]


@pytest.mark.parametrize(
    "page", [pytest.param(page, marks=[pytest.mark.long] * (page.stem in LONG)) for page in RUNNABLE], ids=name_of
)
def test_snippets(page, tmp_path):
    text = page.read_text()
    if page.name == "README.md":  # The installed package's test runs this study to its end.
        text = re.sub(r"(?m)^\$ shoalmap run .*", r"\g<0> --runs 9", text)
    run_blocks(text, tmp_path)


@pytest.mark.long
def test_the_tutorial_with_fewer_runs(tmp_path, needs):
    needs("xfoil")
    text = re.sub(r"(?m)^(\$ shoalmap validate .*-n) \d+", r"\1 4", TUTORIAL.read_text())
    text = text.replace("--confidence 0.8", "--confidence 0.6")  # So few runs give little confidence.
    counts = iter((16, 1))
    run_blocks(re.sub(r"(?m)^\$ shoalmap run .*", lambda line: f"{line[0]} --runs {next(counts)}", text), tmp_path)
    results = shoalmap.load(tmp_path / "wing/study.yaml")
    assert len(results.runs) == 16 + 4 + 1 + 4
    assert results.summary().validation.values["after"] == 16 + 4 + 1
    assert len((tmp_path / "front.csv").read_text().splitlines()) > 1


def test_the_tutorial_quotes_its_example():
    example = {file.name: file.read_text() for file in (CHECKOUT / "examples/xfoil").iterdir()}
    keys = yaml.safe_load(example["study.yaml"])
    for kind, use, _, text in BLOCK.findall(TUTORIAL.read_text()):
        if kind == "yaml" and not use:
            assert text in example["study.yaml"]
            keys = {key: value for key, value in keys.items() if key not in yaml.safe_load(text)}
        elif kind == "jinja":
            assert text in example.values()
    assert list(keys) == ["name"]


def test_the_xfoil_example_accepts_only_converged_answers(tmp_path, needs):
    needs("xfoil")
    study = copy_example("xfoil", tmp_path)
    (flat,) = check_adapter(study, runs=[{"alpha": 2, "camber": 0}], crashes=[{"alpha": 22, "camber": 0}])
    # Thin aerofoil theory gives a symmetric section a lift of 2 pi for each radian, and no moment.
    assert flat.outputs["CL"] == pytest.approx(0.219, rel=0.05)
    assert abs(flat.outputs["Cm"]) < 0.01
    # This ends as a good run does, with numbers and signal 8, but in mid-iteration.
    (tmp_path / "dies.sh").write_text("xfoil | sed '/ 2   rms/,$d'; kill -FPE $$\n")
    study.write_text(study.read_text().replace("[xfoil]", "[sh, dies.sh]"))
    with pytest.raises(AssertionError, match=r"(?s)was crashed\. .*lacks .rms.*CL ="):
        check_adapter(study)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    for path, anchor in LINK.findall(BLOCK.sub("", page.read_text())):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", [*PAGES, CHECKOUT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    broken = [
        (to, anchor) for to, anchor in links_of(page) if not to.exists() or (anchor and anchor not in anchors_of(to))
    ]
    assert broken == []


def test_every_page_and_picture_is_listed():
    indexes = (CHECKOUT / "README.md", CHECKOUT / "docs/benchmarks/README.md")
    assert set(PAGES[1:]) <= {to for page in indexes for to, _ in links_of(page)}
    assert set((CHECKOUT / "docs/img").iterdir()) <= {to for page in PAGES for to, _ in links_of(page)}


def keys_of(section):
    return [field.alias or name for name, field in section.model_fields.items()]


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("commands", [*typer.main.get_command(app).commands, *example_names()]),
        ("study-file", keys_of(Study)),
        ("simulator", keys_of(SimulatorKeys)),
        ("reading-outputs", keys_of(ReadRule)),
        ("clusters", keys_of(ClusterKeys)),
    ],
)
def test_the_reference_names_every_command_and_key(page, names):
    text = (CHECKOUT / f"docs/reference/{page}.md").read_text()
    assert [name for name in names if not re.search(rf"(`|`\{{|, |shoalmap ){name}[`: ]", text)] == []
