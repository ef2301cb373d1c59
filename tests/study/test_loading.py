import pytest

from shoalmap import StudyError
from shoalmap.study.spec.loading import load_study

INPUTS = "inputs:\n  x: {low: 0, high: 1}\n"


@pytest.fixture
def load(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "wing.yaml").write_bytes(text.encode(encoding))
        return load_study(tmp_path / "wing.yaml")

    return read


def test_defaults_come_from_the_files_name(load, tmp_path):
    file = load(INPUTS)
    assert (file.study.name, file.results) == ("wing", tmp_path / "wing.results")


def test_numbers_and_words_are_read_as_engineers_mean_them(load):
    study = load(
        "inputs:\n  e: {value: 240e6}\n  valve: {choices: [on, off, no, 010, 1e-3]}\n"
        "  x: {low: 1e-3, high: 1, log: yes}\n"
        "limits: {stress: {max: 240e6}}\ncluster: {class: a.B, options: {walltime: 12:30:00}}\n"
    ).study
    assert study.inputs["e"].value == study.limits["stress"].max == 240e6
    assert study.inputs["valve"].choices == ("on", "off", "no", "010", 0.001)
    assert study.inputs["x"].log
    assert study.cluster.options == {"walltime": "12:30:00"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_in_other_letter_case_is_the_same_study(load, encoding):
    typed = load("Inputs:\r\n  x:\xa0{Low: 0, HIGH: 1}\r\n\r\nLimits:\r\nStrategy: Entropy\r\n", encoding).study
    assert typed == load(INPUTS + "strategy: entropy").study


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("10 min", 600), ("1h 30m", 5400), ("01:30:00", 5400), ("1-00:00:01", 86401)]
)
def test_times(load, text, seconds):
    assert load(f"{INPUTS}simulator: {{command: [a], timeout: {text}}}").study.simulator.timeout == seconds


def aliases(first, each, count):
    return f"{INPUTS}a0: &a0 {first}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {each.replace('@', f'*a{n}')}\n" for n in range(count)
    )


TOO_MUCH = {
    "bytes": (INPUTS + "# more\n" * 40_000, "limit is 256,000 bytes"),
    "values": (aliases("[x]", "[@, @, @, @]", 20), "limit is 20,000 keys and values"),
    "merges": (aliases("{x: 1}", "{<<: [@, @, @, @]}", 12), "limit is 20,000 keys and values"),
    "text": (aliases("x" * 100_000, "[@, @]", 3), "256,000 characters"),
    "depth": (f"{INPUTS}name: {'[' * 5000}", "line 3: .* limit is 30 levels"),
    "depth by aliases": (aliases("[x]", "[@]", 40), "limit is 30 levels"),
    "cycle": (INPUTS + "name: &o {a: *o}", r"\*o is used inside"),
    "digits": (f"{INPUTS}budget: {'9' * 5000}", "limit is 300 digits"),
    "tag": (INPUTS + "budget: !!int many", "not a valid int"),
    "integers": ("inputs: {x: {low: 0, high: 1e30, integer: true}}", r"inputs.x: .* is 1e\+15"),
    "range": ("inputs: {x: {low: -1e308, high: 1e308}}", "inputs.x: .* wider than"),
    "long rule": (f"{INPUTS}require: {'x + ' * 5000}x < 1", "limit is 2000 characters"),
    "deep rule": (f"{INPUTS}require: {'x+' * 990}x < 1", "limit is 100"),
}


@pytest.mark.parametrize("kind", TOO_MUCH)
def test_a_file_past_a_limit_is_refused_with_the_limit(load, kind):
    text, message = TOO_MUCH[kind]
    with pytest.raises(StudyError, match=message):
        load(text)


def test_aliases_within_the_limits_work(load):
    inputs = load("inputs: {x: &unit {low: 0, high: 1}, y: *unit, z: {<<: *unit, high: 2}}").study.inputs
    assert [spec.bounds for spec in inputs.values()] == [(0, 1), (0, 1), (0, 2)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (INPUTS + "budgte: 3", ["budgte", "Did you mean 'budget'"]),
        (INPUTS + "budget: 3\nbudget: 4", ["line 4", "'budget' is repeated from line 3"]),
        (INPUTS + "  x: {low: 1, high: 2}", ["'x' is repeated"]),
        ("inputs: {x: {low: 2, high: 1}}", ["inputs.x", "Swap them"]),
        ("inputs: {x: {low: 0, high: 1, log: true}}", ["inputs.x", "above 0"]),
        ("inputs: {x: {low: 0,5, high: 1}}", ["inputs.x", "decimal point"]),
        ("inputs: {x: [0, 1]}", ["inputs.x", "{low: 0, high: 1}"]),
        (INPUTS + r'name: "\d"', ["line 3", "single quotes"]),
        ("inputs: {x: {value: 1}}", ["nothing varies"]),
        ("inputs: {seed: {low: 0, high: 1}}", ["'seed'", "Rename"]),
        ("inputs: {" + ", ".join(f"x{n}: {{low: 0, high: 1}}" for n in range(51)) + "}", ["the limit is 50"]),
        ("", ["inputs", "missing"]),
        ("inputs:\n\tx: 1", ["line 2", "not tabs"]),
        (INPUTS + "max_failure: 5%", ["max_failure", "0.05 for 5%"]),
        (INPUTS + "stop_at_error: 5", ["stop_at_error", "0.05 for 5%"]),
        (INPUTS + "budget: 1e9", ["budget", "20000"]),
        (INPUTS + "limits: {y: {min: 2, max: 1}}", ["limits.y", "Swap"]),
        (INPUTS + "require: [z < 1]", ["require", "'z' is not an input"]),
        (INPUTS + "minimize: y\nstart: {x: 2}", ["start", "within 0 to 1"]),
        (INPUTS + "simulator: {command: ccx beam}", ["simulator.command", "[ccx, beam]"]),
        (INPUTS + "simulator:\n  command: [a, {{ x }}]", ["line 4", "quotes"]),
        (INPUTS + "simulator: {command: [a], timeout: soon}", ["simulator.timeout", "10 min"]),
        (INPUTS + "simulator: {command: [a], python: 'a:b'}", ["exactly one"]),
        (INPUTS + "simulator: {command: [a], crash_if: {pattern: b, file: log.*}}", ["crash_if", "Name one file"]),
        (INPUTS + "  k: {choices: [0.1, auto]}\nderive: {z: y * k}", ["derive.z", "cannot be worked out"]),
        (INPUTS + "  b: {low: 2, high: 3}\nrequire: log(x, b) < 1", ["require", "log takes one argument"]),
        (INPUTS + "simulator: {python: solver.py}", ["simulator.python", "module:function"]),
        (INPUTS + "simulator: {command: [a], templates: {../deck: t}}", ["outside the run's folder"]),
        (INPUTS + "simulator: {command: [a], read: {y: {regex: 'y = ('}}}", ["read.y.regex", "regular expression"]),
        (
            INPUTS + "simulator: {command: [a], read: {stress: {after: s}}}\nlimits: {stres: {max: 1}}",
            ["limits.stres", "Did you mean 'stress'"],
        ),
    ],
)
def test_a_mistake_is_named_with_its_file_key_and_mend(load, text, words):
    with pytest.raises(StudyError) as caught:
        load(text)
    for word in ("wing.yaml", *words):
        assert word in str(caught.value)


@pytest.mark.parametrize("command", ["@", "[@]", "[{run: @, stdin: }]"])
def test_a_program_gets_its_words_and_variables_as_they_were_typed(load, command):
    words = ("true", "6.10", "1e3", "True", "+5", "1_000", "~")
    command = command.replace("@", f"[{', '.join(words)}]")
    keys = load(f"{INPUTS}Simulator: {{Command: {command}, env: {{V: 2.10, DEBUG: True}}, cores: 2}}").study.simulator
    assert (keys.command[0].run, keys.command[0].stdin) == (words, None)
    assert (keys.env, keys.cores) == ({"V": "2.10", "DEBUG": "True"}, 2)


def test_a_limit_can_be_put_on_an_output_that_is_read_under_the_name_of_an_input(load):
    text = INPUTS + "simulator: {command: [a], read: {x: {after: x}}}\nlimits: {@: {max: 1}}"
    assert list(load(text.replace("@", "x_output")).study.limits) == ["x_output"]
    with pytest.raises(StudyError, match="x_output"):
        load(text.replace("@", "x"))
