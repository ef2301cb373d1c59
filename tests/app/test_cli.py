import json
import subprocess
import sys

import jsonschema
import pytest
import yaml

from shoalmap.cli.starting import copy_example, example_names
from shoalmap.study.spec.loading import StudyLoader
from shoalmap.testing import check_adapter

STUDY = "inputs: {x: {low: 0, high: 1}}\nbudget: 4\nsimulator: {python: 'model:f'}\n"


@pytest.mark.parametrize(
    ("command", "text", "words"),
    [
        ("run", STUDY + "limit: {}", "a.yaml: unknown key 'limit'. Did you mean 'limits'?"),
        ("run", STUDY + "strategy: entrpy", "a.yaml: strategy: found 'entrpy'"),
        ("run", STUDY.replace("budget: 4", ""), "a.yaml: budget: this key is missing"),
        ("run", "inputs: {x: {low: 0, high: 1}}", "a.yaml: simulator: this key is missing"),
        ("check", STUDY, "Put it beside the study file"),
        ("check", STUDY.replace("python: 'model:f'", "command: [no-such-solver]"), "'no-such-solver' was not found"),
        (
            "run",
            STUDY.replace("}}", "}, m: {choices: [a, b]}}").replace(
                "python: 'model:f'", "command: ['{{ z if m == \"b\" }}']"
            ),
            "'z' is undefined",
        ),
        ("serve", STUDY, "--cron"),
        ("status", None, "a.yaml: No such file"),
    ],
)
def test_a_mistake_gives_status_2_and_no_traceback(cli, tmp_path, command, text, words):
    if text:
        (tmp_path / "a.yaml").write_text(text)
    assert words in cli(command, "a.yaml", expect=2).stderr


def test_check_shows_what_was_written_and_read_and_records_nothing(cli, tmp_path):
    (tmp_path / "deck.j2").write_text("y = {{ 2 * x }}\n")
    simulator = "{command: [cat, deck], templates: {deck: deck.j2}, read: {y: {after: y}}}"
    (tmp_path / "a.yaml").write_text(STUDY.replace("{python: 'model:f'}", simulator) + "limits: {y: {max: 1}}")
    shown = cli("check", "a.yaml", "--set", "x=0.75").stdout
    assert "deck was written as:\n  | y = 1.5" in shown
    assert "y = 1.5 (breaks its limit)" in shown
    assert json.loads(cli("status", "a.yaml", "--json").stdout)["runs"] == 0


def test_run_works_from_a_script_with_no_main_guard(tmp_path):
    (tmp_path / "model.py").write_text("def f(x): return {'y': x}")
    (tmp_path / "a.yaml").write_text(STUDY)
    (tmp_path / "go.py").write_text(
        "import shoalmap\nprint(len(shoalmap.run('a.yaml', 'out', untracked=True).table()))"
    )
    assert subprocess.check_output([sys.executable, "go.py"], cwd=tmp_path, text=True) == "4\n"
    assert (tmp_path / "out/report.html").exists()


def test_init_never_overwrites(cli, tmp_path):
    cli("init", "mine")
    (tmp_path / "mine/study.yaml").write_text("edited")
    assert "exists already" in cli("init", "mine", expect=2).stderr
    assert (tmp_path / "mine/study.yaml").read_text() == "edited"
    assert "Did you mean 'hosaki'" in cli("init", "other", "--example", "hosaky", expect=2).stderr


def test_every_example_is_in_the_help_and_fits_the_schema(cli, tmp_path):
    schema, help_text = json.loads(cli("schema").stdout), "".join(cli("init", "--help").stdout.split())
    for name in example_names():
        assert name in help_text
        study = yaml.load(copy_example(name, tmp_path / name).read_text(), StudyLoader)
        jsonschema.validate(study, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(study | {"budgte": 1}, schema)


def test_the_shell_completes_commands(cli):
    env = {"_SHOALMAP_COMPLETE": "complete_bash", "COMP_WORDS": "shoalmap st", "COMP_CWORD": "1"}
    assert cli(env=env).stdout.split() == ["status"]


def test_the_learner_loads_neither_prefect_nor_dask():
    code = (
        "import sys, shoalmap; shoalmap.Learner(inputs={'x': {'low': 0, 'high': 1}}).ask(2);"
        "print({'prefect', 'dask', 'distributed'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("{'y': 1 / x}", None),
        ("{'y': 1}", "should be crashed"),
        ("{'y': __import__('time').time_ns() % 10**6 / x}", "differed between two runs"),
        ("{'y': open(__file__ + '.out', 'w').write('a') / x}", "which all runs share"),
    ],
)
def test_check_adapter(tmp_path, body, complaint):
    (tmp_path / "model.py").write_text(f"def f(x): return {body}")
    (tmp_path / "a.yaml").write_text(STUDY)
    if complaint:
        with pytest.raises(AssertionError, match=complaint):
            check_adapter(tmp_path / "a.yaml", crashes=[{"x": 0}])
    else:
        assert check_adapter(tmp_path / "a.yaml", crashes=[{"x": 0}])[0].outputs == {"y": 2}
