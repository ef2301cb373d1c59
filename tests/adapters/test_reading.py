import math

import pytest

from shoalmap import Crash, StudyError
from shoalmap.adapters.command.reading import read_output
from shoalmap.study.spec.reading import ReadRule

LABEL = {"after": "y ="}


def read(rule, text):
    return read_output("y", ReadRule(**rule), text)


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
    ],
)
def test_a_number_is_found(rule, text, value):
    assert read(rule, text) == value


@pytest.mark.parametrize(
    ("rule", "text", "cause"),
    [
        (LABEL, "y = *****", "overflowed"),
        (LABEL, "y = 2\ny = ********\n", "overflowed"),
        (LABEL | {"field": 2}, "y = 1.0******** 3.0", "overflowed"),
        (LABEL, "y =\n 42\n", "missing output"),
        (LABEL, "y = n/a 42", "missing output"),
        (LABEL, "y = , z = 3", "missing output"),
        (LABEL, "z = 1", "missing output"),
        (LABEL, "y = 1.2.3", "cut-off|missing"),
        (LABEL, "y = 1.234E-", "cut-off"),
        (LABEL, "y = 1.234E", "cut-off"),
        (LABEL, "y = 0.57-1", "cut-off"),
        (LABEL | {"lines_below": 2}, "y =\n\n 1\ny =\n", "missing output"),
        ({"regex": r"y=([\d.]+)"}, "y=2.5E", "cut-off"),
        ({"key": "y"}, '{"y": 1.2', "cut-off"),
        ({"key": "y"}, '{"y": null}', "missing output"),
        ({"column": "y"}, "t,y,z\n0,1,2\n1,2", "cut-off"),
        ({"column": "y"}, "t,y\n0,1\n1,", "missing output"),
        ({"column": "y"}, "t,y\n", "missing output"),
    ],
)
def test_what_is_not_a_number_is_a_crash(rule, text, cause):
    with pytest.raises(Crash, match=cause):
        read(rule, text)


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (LABEL, "y = NaN"),
        (LABEL, "y = -1.#IND00"),
        (LABEL, "y = +Infinity"),
        ({"key": "y"}, '{"y": -nan}'),
        ({"column": "y", "reduce": "max"}, "y\n1\nnan\n2"),
    ],
)
def test_nan_and_infinity_come_through(rule, text):
    assert not math.isfinite(read(rule, text))


def test_a_decimal_comma_is_not_guessed():
    with pytest.raises(StudyError, match="decimal mark"):
        read(LABEL, "y = 1,5")
