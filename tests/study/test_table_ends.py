"""What follows a table's last ordinary row: a row that failed, a footer, or a line that could be either."""

import pytest

from shoalmap import Crash, StudyError
from shoalmap.adapters.command.reading import read_outputs
from shoalmap.study.spec.reading import ReadRule

TABLE = "Results\nt y z\n1 1 5\n2 2 6\n3 4 7\n"
RULES = [{"column": "y"}, {"column": "y", "reduce": "max"}, {"after": "Results", "column": 2}]
CSV = "t,y,z\n1,1,5\n2,2,6\n3,6,7\n"


@pytest.fixture
def read(tmp_path):
    def read(text, column="y", **keys):
        (tmp_path / "run.log").write_text(text)
        return read_outputs({"y": ReadRule(column=column, **keys)}, tmp_path)["y"]

    return read


@pytest.mark.parametrize("message", ["", "\n", "# stop\n", "Solution has diverged\n", "\nIt is over\n", "Stopping\n"])
@pytest.mark.parametrize(
    "row",
    [
        "nan nan nan",
        "NaN NaN NaN\nNaN NaN NaN",
        "*** *** ***",
        "* * *",
        "* nan nan",
        "4 nan 8",
        "90 inf -inf",
        "4 diverged diverged",
        "90 FAILED FAILED",
        "4 DNF DNF",
        "diverged diverged diverged",
        "4 not converged",
        "4 the solver failed to start",
    ],
)
def test_a_last_row_that_failed_is_a_crash(read, message, row):
    for rule in [*RULES, {"column": 2}]:
        with pytest.raises(Crash):
            read(f"{TABLE}{message}{row}\nEnd of run\n", **rule)
    assert read(f"{TABLE}{message}{row}\n", reduce="first") == 1


@pytest.mark.parametrize(
    "text",
    [
        "part y z\nbeam 1 2\nrod failed failed\n",
        "part y z\nbeam 1 2\nrod error error\n",
        "part metal y\nbeam steel 2\nrod brass diverged\n",
        "part y z\nbeam 1 2\nSolution has diverged\nrod nan nan\n",
        "t y\n1 1\n2 2\n50 diverged\n",
        CSV + "Solution has diverged\nnan,nan,nan\n",
        CSV + ",nan,nan\n",
        "t y z\n" + "".join(f"{at} 1 2\n" for at in range(500)) + "500 diverged diverged\n",
    ],
)
def test_a_failed_row_is_found_in_other_kinds_of_table(read, text):
    with pytest.raises(Crash):
        read(text)


@pytest.mark.parametrize(
    "footer",
    [
        "4 iterations done",
        "4 time steps were taken",
        "4 warnings found",
        "4.2 s elapsed",
        "12.5 wall clock",
        "0 errors found",
        "0 steps failed",
        "90 failed attempts",
        "Total 7 18",
        "std nan nan",
        "*** END ***",
        "* Normal termination",
        "* 0.39 *",
        "Solution has converged",
        "\nSummary of work\n4 Fe atoms",
        "\nmesh order error\n16 nan 0.1\n32 1.9 0.2",
        "\nmesh error order\n16 0.1 nan",
        "\nt u v\n4 nan nan",
    ],
)
def test_a_footer_is_skipped(read, footer):
    for rule in RULES:
        assert read(f"{TABLE}{footer}\n", **rule) == 4
    assert read(f"{TABLE}{footer}\n", after="Results", column=1) == 3


@pytest.mark.parametrize(
    "line", ["4 gave up", "4 steps failed", "90 not converged", "90 stiff 9", "*4 9 9", "It is over\n* 9 9"]
)
def test_a_line_that_may_be_a_row_or_a_footer_is_refused(read, line):
    for rule in RULES:
        with pytest.raises(StudyError, match=r"line \d: this line may be a row.*crash_if"):
            read(f"{TABLE}{line}\n", **rule)
    assert read(f"{TABLE}{line}\n", window={"to": 3}) == 4


@pytest.mark.parametrize("message", ["4 failed to converge, so trying again", "4 trying again", "*** ERROR ***"])
def test_a_message_that_rows_follow_is_skipped(read, message):
    assert read(f"{TABLE}{message}\n4 8 9\n", reduce="sum") == 15


def test_a_failed_row_counts_only_if_the_rule_uses_it(read):
    text = f"{TABLE}4 diverged diverged\n5 8 9\n"
    assert read(text) == read(text, reduce="max", window={"from": 5}) == 8
    with pytest.raises(Crash):
        read(text, reduce="max")


@pytest.mark.parametrize("stars", ["*", "****"])
def test_a_row_whose_first_cell_overflowed_is_read(read, stars):
    assert read(f"{TABLE}{stars} 9 8\n") == read(f"{CSV}{stars},9,8\n") == 9


@pytest.mark.parametrize("mark", ",;\t")
@pytest.mark.parametrize("totals", [",9,18\n", ",3.0,6.0\n", ",,\n,9,18\n,3,6\n"])
def test_totals_with_an_empty_first_cell_are_skipped(read, mark, totals):
    text = (CSV + totals).replace(",", mark)
    assert (read(text), read(text, reduce="sum"), read(text, reduce="sum", window={"last": 1})) == (6, 9, 8)


def test_totals_are_skipped_below_a_long_or_aligned_table(read):
    assert read("t,y\n" + "".join(f"{at:4},2\n" for at in range(500)) + "    ,1000\n") == 2
    assert read("  t    y\n  1    1\n  2    2\n       3\n") == 2
    assert read("part,y\nbeam,1.33\nrod,2.33\n,3.667\n") == 2.33


def test_a_last_row_with_no_first_cell_that_is_no_total_is_refused(read):
    with pytest.raises(StudyError, match="line 5: this row has no first cell"):
        read(CSV + ",7,8\n")
    assert read(CSV + ",7,8\n", window={"to": 3}) == 6
    with pytest.raises(StudyError, match="line 5: this row has no first cell"):
        read(f"{CSV},7,8\n{CSV}", block="all", reduce="sum")


@pytest.mark.parametrize("footer", ["No failures", "\nname error"])
def test_a_footer_below_named_rows_is_skipped(read, footer):
    assert read(f"part y\nbeam 1\nrod 2\n{footer}\n") == 2


def test_rows_that_leave_out_a_repeated_first_cell_are_data(read):
    assert read("step,y\n1,1\n,2\n2,3\n,6\n", reduce="sum") == 12
    assert read("case,y\nA,1\n,1\n,5\n", reduce="sum") == 7
