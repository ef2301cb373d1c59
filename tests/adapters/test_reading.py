"""Rules on the text that solvers write. Tables have their own files in tests/study."""

import re

import pytest

from shoalmap import Crash, StudyError
from shoalmap.adapters.command.reading import origin_of, read_outputs
from shoalmap.adapters.simulator import Missing
from shoalmap.checking import check
from shoalmap.study.ledger.outcome import Kind
from shoalmap.study.spec.loading import load_study
from shoalmap.study.spec.reading import ReadRule
from shoalmap.study.tables import text as text_files

LABEL = {"after": "y ="}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")

    def read(rule, text):
        (folder / "run.log").write_bytes(text.encode())
        return read_outputs({"y": ReadRule(**rule)}, folder)["y"]

    return read


@pytest.mark.parametrize(
    ("rule", "text", "value"),
    [
        (LABEL, "y = 1.0D+03", 1000),
        (LABEL, "y =.5E-02\n", 0.005),
        (LABEL, " y   = 0.57-104\r\n", 0.57e-104),
        (LABEL, "y = -0.12+101", -0.12e101),
        (LABEL, "y = 1.5mm", 1.5),
        (LABEL, "y = 12deg", 12),
        (LABEL, "y = 1.5, z = 2", 1.5),
        (LABEL, "So y = 1.5.", 1.5),
        (LABEL, "y = 1\nenergy = 7\n", 1),
        (LABEL, "y = *****\ny = 2\n", 2),
        (LABEL | {"reduce": "first"}, "y = 1\ny = 2", 1),
        (LABEL | {"reduce": "absmax"}, "y = 1\ny = -3\ny = 2", 3),
        ({"after": "stress"}, "stress: 4\nstress_max: 9", 4),
        (LABEL | {"field": 2}, "y = 1.0E+00-2.0E+00-3.0E+00", -2),
        (LABEL | {"field": 2}, "y = 1.250-100.5", -100.5),
        ({"after": "TIP", "lines_below": 2, "field": 3}, "set TIP at 1.0\n\n 41 0.0 1.79E-03\n", 1.79e-3),
        ({"regex": r"^y=(\S+)"}, "y=1\ny=2.5d0\n", 2.5),
        ({"regex": r"y=([\d.]+)"}, "y=2.5E-03\n", 0.0025),
        ({"key": "a.1.b"}, '{"a": [0, {"b": 3}]}', 3),
        ({"key": "a.b"}, '{"a.b": "1.0D+01"}', 10),
        ({"key": "a", "reduce": "mean"}, '{"a": [1, 2]}', 1.5),
        ({"column": "y"}, "t,y\n0,1\n1,2\n", 2),
        ({"column": "y"}, "y\n1\n2\n", 2),
        ({"column": "y", "reduce": "max"}, "My results\n\nT; Y \n0;1,5\n;\n1;0,5\n", 1.5),
        ({"column": "y", "reduce": "sum"}, "# t   y\n  0   1\n  1   2\n", 3),
        ({"column": "tip y"}, 't\t"tip y"\n0\t4\n', 4),
        (LABEL, "y = 1\ry = 2\r", 2),
        (LABEL, "y = \x1b[32m5.5\x1b[0m\n", 5.5),
        (LABEL, "y = 9.81m/s\n", 9.81),
        ({"after": "stress"}, "stress,7,8\n", 7),
        ({"after": "stress"}, "stress (1.5): fine\n", 1.5),
        ({"after": "CD"}, "CD = 0.5\nCD(f) = 0.3\nCL/CD = 7\n", 0.5),
        ({"after": "CD"}, "CD(-) = 0.5\n", 0.5),
        (LABEL | {"reduce": "rms"}, "y = 1\ny = -7\n", 5),
        (LABEL | {"reduce": "std"}, "y = 1e9\ny = 1000000004\n", 2),
        (LABEL | {"reduce": "rms"}, "y = 3e200\n", 3e200),
        ({"after": "stress"}, "stress (MPa) = 240\n", 240),
        ({"after": "stress"}, "stress [N/mm2] 240\n", 240),
        ({"after": "stress", "field": 2}, "stress (MPa) = 240\n", 240),
        ({"after": "stress"}, "stress .......... .5\n", 0.5),
        ({"after": "U:", "field": 2}, "U: (64.2, -3) m/s\n", -3),
        ({"after": "TIP", "lines_below": 1, "field": 2, "reduce": "max"}, "TIP\n4 7\n\nTIP\n4 5\n", 7),
        ({"after": "ALL", "lines_below": 2, "field": 2, "reduce": "max"}, "ALL\n1 9\n2 3\n3 9\nALL\n1 9\n2 4\n", 4),
        ({"regex": r"took (\d+)"}, "took 1:02:03\n", 3723),
        ({"regex": r"took \d+:(\d+):"}, "took 1:02:03\n", 2),
        ({"regex": r"y=([\d.]+)m"}, "y=3.2m\n", 3.2),
        ({"regex": r"(?s)RESULTS.*?y=(\S+)"}, "y=1\nRESULTS\n\ny=2\n", 2),
    ],
)
def test_a_number_is_found(read, rule, text, value):
    assert read(rule, text) == value


@pytest.mark.parametrize(
    ("written", "keys", "value"),
    [
        ("1.000 e 6     Ncrit = 9", {}, 1e6),
        ("0.15E 03", {}, 150),
        ("1.5 E-03", {}, 1.5e-3),
        ("1.5 x 10^-3", {}, 1.5e-3),
        ("-1.5 E0= -3.4", {}, -1.5),
        ("\u22121.5", {}, -1.5),
        ("0:01:23", {}, 83),
        ("2-01:00:00", {}, 176400),
        ("1:02.50", {}, 62.5),
        ("2m30.5s", {}, 150.5),
        ("1 h 30 min", {}, 5400),
        ("4.7k", {}, 4700),
        ("4.7u", {}, 4.7e-6),
        ("10Meg", {}, 1e7),
        ("5 m", {}, 5),
        ("300 K", {}, 300),
        ("240MPa", {}, 240),
        ("20\u00b0C", {}, 20),
        ("5 n = 3", {}, 5),
        ("1.5+/-0.1", {}, 1.5),
        ("12.5%", {}, 12.5),
        ("1'234.5", {}, 1234.5),
        ("3.2m", {"suffix": "unit"}, 3.2),
        ("3.2m", {"suffix": "spice"}, 3.2e-3),
        ("3.2M", {"suffix": "spice"}, 3.2e-3),
        ("3.2M", {"suffix": "si"}, 3.2e6),
        ("12.5ns", {"suffix": "spice"}, 12.5e-9),
        ("950 ms", {"suffix": "si"}, 0.95),
        ("2 min", {"suffix": "si"}, 120),
        ("1 h 30 min", {"suffix": "si"}, 5400),
        ("5 m 3 s", {}, 5),
        ("5 Pa", {"suffix": "si"}, 5),
        ("5 to 6", {"suffix": "spice"}, 5),
        ("12.5 %", {"suffix": "si"}, 0.125),
        ("1,234.5", {"decimal": "."}, 1234.5),
        ("1.234,5", {"decimal": ","}, 1234.5),
        ("1.234", {"decimal": ","}, 1234),
        ("1.234", {"decimal": "."}, 1.234),
        ("1,5 2,5E-1", {"decimal": ",", "field": 2}, 0.25),
        ("1,5", {"field": 1}, 1),
        ("1.250,2.5", {}, 1.25),
    ],
)
def test_a_number_is_read_with_its_scale(read, written, keys, value):
    assert read(LABEL | keys, f"y = {written}\n") == value


@pytest.mark.parametrize(
    ("rule", "text", "cause"),
    [
        (LABEL, "y = *****", "overflowed"),
        (LABEL, "y = 2\ny = ********\n", "overflowed"),
        (LABEL | {"field": 2}, "y = 1.0******** 3.0", "overflowed"),
        (LABEL, "y = 1.2.3", "cut off"),
        (LABEL, "y = 1.234E-", "cut off"),
        (LABEL, "y = 1.234E", "cut off"),
        (LABEL, "y = 0.57-1", "cut off"),
        ({"regex": r"y=([\d.]+)"}, "y=2.5E", "cut off"),
        ({"key": "y"}, '{"y": 1.2', "cut off"),
        ({"key": "y"}, '{"y": *****}', "cut off"),
        (LABEL, "y = NaN", "NaN"),
        (LABEL, "y = -nan(ind)\n", "NaN"),
        (LABEL, "y = -1.#IND00", "NaN"),
        ({"regex": r"y=([\d.]+)"}, "y=1.#INF00\n", "infinite"),
        (LABEL, "y = +Infinity", "infinite"),
        (LABEL | {"reduce": "min"}, "y = 1\ny = nan\ny = 2\n", "NaN"),
        (LABEL | {"reduce": "sum"}, "y = 1e308\ny = 1e308\n", "infinite"),
        ({"key": "y"}, '{"y": -nan}', "NaN"),
    ],
)
def test_a_broken_number_is_a_crash(read, rule, text, cause):
    with pytest.raises(Crash, match=cause) as raised:
        read(rule, text)
    assert raised.value.kind is Kind.BAD_OUTPUT


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (LABEL, ""),
        (LABEL, "z = 1\n"),
        (LABEL, "Y = 1\n"),
        (LABEL, "y = n/a 42\n"),
        (LABEL, "y = failed after 12 iterations\n"),
        (LABEL, "y = 1\ny = diverged\n"),
        (LABEL, "y = , z = 3"),
        (LABEL | {"field": 3}, "y = 1 2"),
        (LABEL | {"field": 3}, "y = 1 2 3\ny = 1 2\nAborted\n"),
        (LABEL | {"lines_below": 2}, "y =\n\n 1\ny =\n"),
        ({"after": "stress"}, "stress could not be found in 12 steps\n"),
        ({"regex": r"y=(\S+)"}, "y=failed\n"),
        ({"key": "y"}, ""),
        ({"key": "y"}, '{"y": null}'),
        ({"key": "y"}, '{"y": []}'),
        ({"key": "y"}, '{"error": "diverged"}'),
    ],
)
def test_what_the_run_did_not_write_is_missing(read, rule, text):
    assert isinstance(read(rule, text), Missing)


@pytest.mark.parametrize(
    ("rule", "text", "mend"),
    [
        (LABEL, "y = 1,5", 'decimal: ","'),
        (LABEL, "y = 1,234.5", 'decimal: "."'),
        (LABEL | {"field": 2}, "y = 1,5 2,5\n", "decimal mark"),
        (LABEL | {"decimal": "."}, "y = 1,5\n", "not a number whose decimal mark"),
        ({"regex": r"y=(\d+)"}, "y=1,234\n", "decimal mark"),
        *[(LABEL, f"y = {text}\n", "suffix: unit") for text in ("3.2m", "4K", "12.5ns", "2 million", "4k7")],
        *[(LABEL, f"y = {text}\n", "regex") for text in ("1:23", "3/4", "2024-01-02", "1.5+2.5j")],
        (LABEL | {"reduce": "max"}, "y = 950 ms\ny = 1.2 s\n", "suffix: si"),
        ({"regex": r"y.*([\d.]+)"}, "y = -12.5\n", "within a longer number"),
        (LABEL | {"field": 3}, "y = 1 2\ny = 3 4\n", "past the end"),
        (LABEL | {"field": 2}, "y = 1 z = 2\n", "field 1, 3"),
        (LABEL, "y =\n 42\n", "lines_below: 1"),
        *[(LABEL, f"y = {text}\n", "not a plain number") for text in ("<1e-5", "- 5.0", "np.float64(5.5)")],
        ({"after": "CL"}, "alpha CL CD\n--- --\n1 2 3\n", "`column`"),
        ({"after": "energy"}, "energy is 4.5\n", "field: 2"),
        ({"after": "stress"}, "stress 5\nWriting stress file\n", "label longer"),
        ({"after": "peak stress ="}, "Peak Stress= 5\n", "'Peak Stress=' is"),
        ({"after": "ALL", "lines_below": 2, "field": 2, "reduce": "absmax"}, "ALL\n\n1 0\n2 -9\n", "column: 2"),
        ({"key": "a"}, '{"a": {"b": 1}}', "key: a.b"),
        ({"key": "a.b"}, '{"a": [{"b": 1}]}', "-1 for the last"),
        ({"key": "Mass"}, '{"mass": 1}', "'mass'"),
        ({"key": "y"}, '{"y": 1}\n{"y": 2}\n', "not JSON"),
        ({"key": "y"}, '{"y": 1,}', "not JSON"),
        ({"key": "y"}, '{"y": 1, "z": [2,]}', "not JSON"),
    ],
)
def test_a_rule_that_is_ambiguous_or_cannot_apply_names_its_mend(read, rule, text, mend):
    with pytest.raises(StudyError, match=rf"simulator\.read\.y: run\.log.*{re.escape(mend)}"):
        read(rule, text)


@pytest.fixture
def timed_folders(tmp_path):
    for time, values in {"0.5": "9\n1", "2": "2\n3", "1e-05": "4\n4", "10": "6\n5"}.items():
        (tmp_path / time).mkdir()
        (tmp_path / time / "line.csv").write_text(f"u\n{values}\n")
    return tmp_path


@pytest.mark.parametrize(
    ("keys", "value", "origin"),
    [
        ({}, 5, "10/line.csv, line 3"),
        ({"files": "first"}, 4, "1e-05/line.csv, line 3"),
        ({"files": "last", "reduce": "max"}, 6, "10/line.csv, line 2 (the max of 2 values)"),
        ({"files": "last", "reduce": "mean"}, 5.5, "10/line.csv, line 2 to line 3 (the mean of 2 values)"),
        ({"files": "all", "reduce": "max"}, 9, "0.5/line.csv, line 2 (the max of 8 values)"),
    ],
)
def test_a_wildcard_takes_files_in_numeric_order(timed_folders, keys, value, origin):
    rule = ReadRule(file="*/line.csv", column="u", **keys)
    assert read_outputs({"y": rule}, timed_folders) == {"y": value}
    assert origin_of("y", rule, timed_folders) == origin


@pytest.mark.parametrize(("last", "total"), [(1, 4 + 5), (3, 2 + 3 + 4 + 5)])
def test_a_window_over_restarts_counts_back_from_the_end_of_the_run(tmp_path, last, total):
    for start in (0, 2, 4):
        (tmp_path / f"force_{start}.csv").write_text(f"time,u\n{start},{start}\n{start + 1},{start + 1}\n")
    rule = ReadRule(file="force_*.csv", files="all", column="u", window={"last": last}, reduce="sum")
    assert read_outputs({"y": rule}, tmp_path) == {"y": total}


@pytest.mark.parametrize("rows", ["", "2,failed\n"])
def test_a_window_over_restarts_does_not_hide_a_failed_last_piece(tmp_path, rows):
    for name, text in {"0.csv": "", "1.csv": "0,1\n1,2\n", "2.csv": rows}.items():
        (tmp_path / name).write_text(f"time,u\n{text}")
    rules = {"y": ReadRule(file="*.csv", files="all", column="u", window={"from": 1}, reduce="sum")}
    assert isinstance(read_outputs(rules, tmp_path)["y"], Missing)
    (tmp_path / "2.csv").write_text("time,u\n2,3\n")
    assert read_outputs(rules, tmp_path) == {"y": 5}


def test_a_wildcard_is_not_guessed(timed_folders):
    with pytest.raises(StudyError, match="files: last"):
        read_outputs({"y": ReadRule(file="*/line.csv", column="u", reduce="max")}, timed_folders)
    (timed_folders / "2" / "other.csv").write_text("u\n1\n")
    with pytest.raises(StudyError, match="not one numbered series"):
        read_outputs({"y": ReadRule(file="*/*.csv", column="u")}, timed_folders)
    assert read_outputs({"y": ReadRule(file="*/*.dat", column="u")}, timed_folders)["y"].kind is Kind.MISSING_FILE


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_large_file_is_read_in_stretches(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(text_files, "WHOLE", 100)
    monkeypatch.setattr(text_files, "_STRETCH", 64)
    (tmp_path / "run.log").write_text("".join(f"step\n  y = {at}\n" for at in range(100)) + "end\n", newline=ending)
    for keys, value, origin in [
        (LABEL, 99, "run.log, line 2 from the end"),
        ({"regex": r"\Astep\n.*= (\d+)"}, 0, "run.log, line 200 from the end"),
        ({"after": "step", "lines_below": 1, "field": 2, "reduce": "sum"}, 4950, "run.log, line 2 to line 200"),
    ]:
        assert read_outputs({"y": ReadRule(**keys)}, tmp_path) == {"y": value}
        assert origin_of("y", ReadRule(**keys), tmp_path).startswith(origin)


def test_rules_of_earlier_studies_are_stored_as_before():
    keys = {"file": "a.csv", "column": "3", "reduce": "max"}
    assert ReadRule(**keys).model_dump(exclude_defaults=True) == keys


def test_a_file_left_in_a_copied_case_was_not_written(timed_folders):
    rules = {"y": ReadRule(file="*/line.csv", column="u")}
    assert read_outputs(rules, timed_folders, lambda path: path.parent.name == "10") == {"y": 3}
    assert read_outputs(rules, timed_folders, lambda path: True)["y"].kind is Kind.MISSING_FILE
    (timed_folders / "outputs.json").write_text('{"y": 1}')
    assert read_outputs({}, timed_folders, lambda path: True) == {}


def test_check_shows_where_each_value_came_from(tmp_path):
    (tmp_path / "study.yaml").write_text(
        "inputs: {x: {low: 0, high: 1}}\n"
        "simulator:\n"
        "  command: [printf, 'y = 1\\ny = 2.5\\n']\n"
        "  read: {y: {after: 'y ='}, z: {after: 'z ='}}\n"
        "budget: 4\n"
    )
    shown = list(check(load_study(tmp_path / "study.yaml"), []))
    assert shown[-3:] == ["  y = 2.5", "    from run.log, line 2", "  z is missing: nothing for 'z =' in run.log"]


@pytest.mark.parametrize("word", ["nan", "-Infinity", "1.#INF00e+000", "-1.#IND00e+000", "-1.#J", "-nan(ind)"])
@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (LABEL, "y = 1\ny = @\n"),
        ({"regex": r"y\s*=\s*([-+\d.eE]+)"}, "y = 1\ny = @\n"),
        ({"column": "y"}, "t y z\n0 1 2\n1 2 3\n2 @ @\n"),
        ({"column": "y", "window": {"from": 1}, "reduce": "max"}, "t y\n0 1\n1 2\n@ @\n"),
        ({"column": "y", "window": {"last": 1}, "reduce": "max"}, "t,y\n0,1\n1,2\n@,@\n"),
    ],
)
def test_a_run_that_ends_in_nan_or_infinity_gives_no_earlier_value(read, rule, text, word):
    with pytest.raises(Crash):
        read(rule, text.replace("@", word))


def test_a_time_that_is_nan_after_the_window_does_not_count(read):
    assert read({"column": "y", "window": {"to": 1}, "reduce": "sum"}, "t y\n0 1\n1 2\nnan nan\n") == 3


def test_a_regex_of_digits_loses_no_sign(read):
    assert read({"regex": r"y = ([\d.]+)"}, "y = 1\ny = -3.5e2\n") == -350
    assert read({"regex": r"([\d.]+) s"}, "steps 1-20 took 3.5 s\n") == 3.5
    assert read({"regex": r"^(\d+)"}, "1\n2\n") == 2
    for number in ("-3.5", "1.5e-3"):
        with pytest.raises(StudyError, match="from within a longer number"):
            read({"regex": r"([\d.]+) s"}, f"shifted by {number} s\n")
