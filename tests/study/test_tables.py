"""The shapes of table that solvers write, read through a rule."""

import re

import pytest

from shoalmap import Crash, StudyError
from shoalmap.adapters.command.reading import read_outputs
from shoalmap.adapters.simulator import Missing
from shoalmap.study.spec.reading import ReadRule
from shoalmap.study.tables.sheets import open_sheet

FORCES = "# Time  forces(pressure viscous) moment(pressure viscous)\n1 \t((1 2 3) (4 5 6)) ((7 8 9) (10 11 12))\n"
PROBES = "# Probe 0 (0.1 0 0)\n# Probe 1 (1 0 0)\n# Probe 2 (2 0 0)\n# Time  0  1  2\n0.5  10  20  30\n1  11  22  33\n"
GRACE = '# made by Size\n@    title "Size"\n@ s0 legend "Size"\n@ s1 legend "Size X"\n 0 2.0 1.6\n10 2.1 1.7\n'
POLAR = (
    " Mach =  0.000   Re =  1.000 e 6\n\n  alpha   CL     CD\n ------ ----- ------\n"
    "  0.0   0.24  0.005\n  2.0   0.45  0.006\n"
)
THERMO = """thermo_style custom step temp
run 100
Memory used = 3.1 MB
Step Temp Press
   0  3.0  0.1
  50  2.0  0.2
WARNING: a bond is long (step 60)
SHAKE stats on step 75
  4 1.11 1.4e-05 9
 100  1.5  0.3
Loop time of 0.2 on 1 procs

Pair | 0.1 | 0.2
Comm | 0.3 | 0.4
Memory used = 3.4 MB
Step Temp Press
 100  1.5  0.3
 150  1.0  0.4
Total wall time: 0:00:01
"""
PAGES = """Transient Analysis
Index  time  v(a)
-----------------
0\t0.0\t1.0\t
1\t0.5\t9.0\t
\f
Index  time  v(a)
-----------------
2\t1.0\t2.0\t

Index  time  v(b)
-----------------
0\t0.0\t70\t
"""
STEPS = "".join(
    f"\n displacements (vx,vy) for set ALL and time  {time}\n\n"
    f"  1  0.0E+00  0.0E+00\n  2  1.0E-03 {low}\n  3  2.0E-03  1.0E-04\n"
    "\n forces (fx,fy) for set BASE and time  1.0\n\n  4  5.0E+03  6.0E+03\n"
    for time, low in (("0.5E+00", "-9.0E-03"), ("0.1E+01", "-4.0E-03"))
)
PAGED = "".join(
    f"1   MY MODEL     PAGE {page}\n\n        {title}\n\n   POINT ID.   TYPE       T1          T2\n{rows}"
    for page, title, rows in (
        (1, "D I S P", "        1      G      0.0        -7.0E-03\n        2      G      1.0E-03     2.0E-03\n"),
        (2, "D I S P", "        3      G      2.0E-03     3.0E-03\n"),
        (3, "F O R C E S", "        1      G      5.0E+02     6.0E+02\n"),
    )
)
STATUS = """ SUMMARY
 STEP  INC ATT  TOTAL      STEP       INC OF       DOF
                TIME       TIME       TIME        MONITOR
   1     1   1  0.100      0.100      0.1000
   1     2   1U 0.100      0.100      0.1000
   1     2   2  0.125      0.125      0.02500

 THE ANALYSIS HAS COMPLETED
"""
SPARSE = (
    "Date/Time,T [C](Hourly),E [J](Daily)\n 01/01  12:00:00,5\n 01/01  24:00:00,6,70\n"
    " 01/02  12:00:00,7\n 01/02  24:00:00,8,90\n 01/03  12:00:00,9,\n"
)
SERIES = "t,y\n0,100\n1,1\n2,-7\n3,4\n"


@pytest.fixture
def read(tmp_path):
    def read(text, column, file="out.txt", **keys):
        (tmp_path / file).write_bytes(text.encode())
        return read_outputs({"y": ReadRule(file=file, column=column, **keys)}, tmp_path)["y"]

    return read


@pytest.mark.parametrize(
    ("text", "column", "keys", "value"),
    [
        ("# Temperature history\n# time Temperature\n1 300\n2 350\n", "Temperature", {}, 350),
        ("# Time \t(a_x a_y)\t(b_x b_y)\n2 \t(8 52)\t(1 2)\n", "a_y", {}, 52),
        ("# Time \ta_x a_y\tb_x b_y\n2   8 52 1 2\n", "b_x", {}, 1),
        ("# Time \tUx \tUy \tp\n0 \tN/A\tN/A\n1 \t0.5\t0.4\t0.002\n", "p", {"reduce": "max"}, 0.002),
        ("# 1:time 2:force\n0 4\n", "force", {}, 4),
        (FORCES, 6, {}, 5),
        (PROBES, "1", {}, 22),
        (PROBES, 0, {}, 11),
        (PROBES, 4, {}, 33),
        ("time,1,2\n0,5,6\n1,2,7\n", "2", {"reduce": "sum"}, 13),
        ("time,5,6\n0,5,6\n1,2,7\n", 2, {"reduce": "sum"}, 7),
        (GRACE, "Size", {}, 2.1),
        (GRACE, "size x", {}, 1.7),
        ('@ title "RMSD"\n@ yaxis label "RMSD (nm)"\n0 0.1\n1 0.2\n', "RMSD", {}, 0.2),
        (POLAR, "CL", {}, 0.45),
        (POLAR, 3, {"reduce": "min"}, 0.005),
        ("Made today\n\nTime\tPower\n(s)\t(kW)\n 0.0\t 1.0E+00\n 0.1\t 2.0E+00\n", "Power", {"reduce": "mean"}, 1.5),
        ("Time Force\ns kN\n0 5\n", "Force", {}, 5),
        ("Time (s)  Tip force (N)\n0 5\n", "tip force", {}, 5),
        ('"cd-rfile"\n"Time Step" "cd etc.."\n("Time Step" "cd" "flow-time")\n1 0.5 0.1\n', "cd", {}, 0.5),
        ('s,C\nTime,"T 1"\n0.0, 20.0\n', "T 1", {}, 20),
        (THERMO, "Temp", {}, 1),
        (THERMO, "Temp", {"reduce": "sum"}, 9),
        (THERMO, 3, {"after": "Step Temp", "block": "first"}, 0.3),
        (PAGES, "v(a)", {}, 2),
        (PAGES, "v(a)", {"reduce": "max", "window": {"from": 0.7}}, 2),
        (PAGES, 3, {"after": "Transient", "reduce": "sum"}, 12),
        (PAGES, "v(b)", {}, 70),
        ("Index freq v(a)\n0\t10\t0.9,\t-0.1\n", 4, {}, -0.1),
        (STEPS, 3, {"after": "displacements", "reduce": "absmax"}, 0.004),
        (STEPS, "vy", {"after": "displacements", "reduce": "absmax", "block": "all"}, 0.009),
        (STEPS, "vy", {"reduce": "min", "block": "first"}, -0.009),
        (STEPS, 2, {"after": "displacements", "block": "all", "window": [2, 2], "reduce": "sum"}, 0.002),
        (PAGED, "T2", {"after": "D I S P", "reduce": "absmax"}, 0.007),
        (PAGED, 4, {"after": "D I S P", "reduce": "max"}, 0.003),
        (STATUS, 4, {}, 0.125),
        (STATUS, "TOTAL", {}, 0.125),
        ('TITLE = "a b"\nVARIABLES = "angle","lift"\n2 0.4\n6 0.9\n', "lift", {}, 0.9),
        ('variables = "x"\n"C p"\nZONE T="a", I=1\n1, 2\nZONE T="b"\n1, 3\n', "C p", {"block": "first"}, 2),
        ('VARIABLES = x, y\nZONE T="a", I=1\n1 2\nZONE T="b"\n1 3\n', "y", {}, 3),
        (SPARSE, "E [J](Daily)", {}, 90),
        (SPARSE, "E [J](Daily)", {"reduce": "sum"}, 160),
        ("+----+-----+\n| it |  CL |\n+----+-----+\n|  0 | 0.1 |\n|  1 | 0.3 |\n+----+-----+\n", "CL", {}, 0.3),
        ("\u2503 a \u2503 b \u2503\n\u2521\u2501\u2547\u2501\u2529\n\u2502 1 \u2502 2 \u2502\n", "b", {}, 2),
        ('"x" "y"\n"1" 0.5 7\n"2" 0.6 8\n', "x", {}, 0.6),
        ("         x    y\nbeam   0.5    7\nrod    0.6    8\n", "x", {}, 0.6),
        ("name material y\nbeam steel 5\n", "y", {}, 5),
        ("case,status,material,y\na,ok,steel,5\nb,ok,alu,6\n", "y", {}, 6),
        ("t y\n0,5 1,25\n1,0 2,50\n", "y", {}, 2.5),
        ("t;y\n1;1,234\n", "y", {}, 1.234),
        ("t;y\n1;1.234\n", "y", {}, 1.234),
        ('t,y\n1,"1,234.5"\n', "y", {}, 1234.5),
        ("a b c\n 1.0E+00-2.0E+00-3.0D+00\n", "c", {}, -3),
        ("t y\n1 4.7k\n2 2.2m\n", "y", {"suffix": "spice", "reduce": "sum"}, 4700.0022),
        ("it time\n1 0:01:30\n", "time", {}, 90),
        ("t y z\n1 2 3\n2 ***** 4\n", "z", {}, 4),
        ("t y\n1 nan\n2 3\n", "y", {"reduce": "max", "window": {"from": 2}}, 3),
        ("t y\n1 2\n2 3\n100 iterations\nTotal 5\n", "y", {}, 3),
        (SERIES, "y", {"window": {"from": 1, "to": 2}, "reduce": "rms"}, 5),
        (SERIES, "y", {"window": {"last": 1}, "reduce": "std"}, 5.5),
        (SERIES, "t", {"window": {"column": "y", "to": 0}}, 2),
        ("0 5\n1 6\n", 2, {"reduce": "mean"}, 5.5),
        (SERIES + ",\n,\n", "y", {}, 4),
        ("t,y\n#REF!,1\n1,2\n", "y", {"reduce": "sum"}, 3),
        ("t,y\n0,1\nlate,2\n2,4\nmean,9\n", "y", {"reduce": "sum"}, 7),
        ("Results\nname stress\nbeam 5\nDone\n", "stress", {}, 5),
        ("Parts\nbeam 1.0 2.0\nrod 3.0 4.0\n\nTimes\n1 8 9\n", 3, {"after": "Parts"}, 4),
        ("Parts\nbeam 1.0 2.0\n", 3, {"after": "Parts"}, 2),
        ("t y\n1 1.234\n", "y", {"decimal": ","}, 1234),
        ("a\tb\nr1\t1.5\t2\n", "a", {}, 1.5),
        ("a b c\n1 2 3\n2 3 4\n3 iterations done\n", "c", {}, 4),
        ("  iter  continuity     time/iter\n     1  1.0000e+00  0:00:10   99\n", "continuity", {}, 1),
        ("\n1 JOB PAGE 2\n0  MAXIMUM\n   ID       T1\n0   7  2.0E-03\n", 2, {"after": "MAXIMUM"}, 0.002),
        ("# Time Count\n# Bin x T\n100 2\n 1 0.5 7\n 2 1.5 8\n", "T", {}, 8),
        ("       N       E         d eps     rms\nDAV:   1     0.27E+03   0.1E+01\n", "E", {}, 270),
    ],
)
def test_a_column_is_read(read, text, column, keys, value):
    assert read(text, column, **keys) == pytest.approx(value, rel=1e-14)


@pytest.mark.parametrize(
    ("text", "column", "keys", "mend"),
    [
        (FORCES, "viscous", {}, "columns 5, 6, 7, 11"),
        ("# Time 0 1\n1 (1 2 3) (4 5 6)\n", "1", {}, "column: 5"),
        ("f v(out) v(out)\n100 0.9 -0.1\n", "v(out)", {}, "column: 2"),
        ("Index freq v(a)\n0\t10\t0.9,\t-0.1\n", "v(a)", {}, "columns 3, 4"),
        (PROBES, 2, {}, 'column: "2"'),
        (POLAR, "CM", {}, "alpha, CL, CD"),
        ("mode y\n1 1\n2 2\n\nnode z\n3 9\n", "y", {}, "may go on"),
        ("t y\n0 1\nwriting restart\n1 5\n", "y", {}, "may go on"),
        ("SCF\nInitial -1.0 0.0 7.3\n1 -1.2 4.7 0.1 7.5\n", 2, {"after": "SCF"}, "5 cells"),
        (POLAR, 4, {}, "has 3 columns"),
        (THERMO, "Tmep", {}, "'Temp'"),
        (THERMO, 2, {}, "`after`"),
        ("# Temperature history\n# time value\n1 300\n", "Temperature", {}, "time, value"),
        ("0 5\n1 6\n", "y", {}, "column: 2"),
        ("t,y\n1,0,5\n2,0,7\n", "y", {}, "2 names"),
        ("t,y\n1,0", 3, {}, "has 2 columns"),
        ("t,y\n1,0", "z", {}, "t, y"),
        ("x y\n1 0.5 7\n2 0.6 8\n", "x", {}, "2 names"),
        (STEPS, "vy", {"reduce": "max"}, "block: last"),
        (PAGED, "T2", {}, "`after`"),
        (PAGED, "TYPE", {"after": "D I S P"}, "holds words"),
        (STATUS, "STEP", {}, "columns 1, 5"),
        ("t y\n1 2.2m\n", "y", {}, "suffix"),
        ("t y\n0 1\n1 2\n2 8.8Error: no analysis\n3 4\n", "y", {"reduce": "max"}, "file of its own"),
        ("t y\n5 1\n2 2\n7 3\nRetrying now with less\n1 4\n", "y", {}, "may go on"),
        ("Step flow-time y\n1 0.1 5\n", "y", {"window": {"from": 0}}, "window.column"),
        ('VARIABLES = "x" "y"\nZONE I=2, DATAPACKING=BLOCK\n1 2\n3 4\n', "y", {}, "DATAPACKING=POINT"),
    ],
)
def test_what_is_ambiguous_or_absent_from_a_whole_table_is_the_studys_fault(read, text, column, keys, mend):
    with pytest.raises(StudyError, match=re.escape(mend)):
        read(text, column, **keys)


@pytest.mark.parametrize(
    ("text", "column", "keys"),
    [
        ("", "y", {}),
        ("t,y\n", "y", {}),
        ("t,y\n", 2, {}),
        ("Solver 3\ncompute temp\nrun 100\nERROR\n", "Temp", {}),
        ("t p\n0 N/A\n1 3\n2 N/A\n", "p", {}),
        ("t,y\n0,1\n1,\n", "y", {}),
        ("t y\n0 1\n1 2\n2 diverged\n", "y", {}),
        (POLAR.partition("  0.0   0.24")[0], "CL", {}),
        (POLAR.partition("  0.0   0.24")[0], 2, {}),
        (THERMO.partition("Step")[0], "Temp", {}),
        ("Solver 2\nReading\nMeshing\niter residual\n1 0.5\n2 9e9\nGiving up\n", "lift", {"file": "run.log"}),
        (STEPS + "\n displacements (vx,vy) for set ALL and time  2.0\n\n", 2, {"after": "displacements"}),
        (" stresses for set A and time 1.0\n\n forces for set A and time 1.0\n\n 1 2 3\n", 2, {"after": "stresses"}),
        (STEPS, 2, {"after": "stresses"}),
        (SERIES, "y", {"window": {"from": 10}, "reduce": "mean"}),
    ],
)
def test_what_a_run_that_ended_early_leaves_is_missing(read, text, column, keys):
    assert isinstance(read(text, column, **keys), Missing)


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        ("t,y,z\n0,1,2\n1,2", {}, "cut off"),
        ("t,y,z\n0,1,2\n1,2\n", {}, "cut off"),
        ("t,y,z\n0,1", {}, "cut off"),
        ("t x y\n0 1", {}, "cut off"),
        ('VARIABLES = "t"\n"x"\n"y"\nZONE\n0 1', {}, "cut off"),
        ("t y z\n0 1 2\n1 2 3\n2 4", {"reduce": "max"}, "cut off"),
        ("t y z\n0 1 2\n1 2 3\nWARNING: slow\n2 4", {}, "cut off"),
        ("t y\n0 1.25E-03\n1 1.2", {}, "cut off"),
        ("t y\n0 1\n1 *****\n", {}, "overflowed"),
        ("y\n1\nnan\n2", {"reduce": "max"}, "NaN"),
        ("t y\n0 1\n1 inf\n", {}, "infinite"),
    ],
)
def test_a_broken_table_is_a_crash(read, text, keys, cause):
    with pytest.raises(Crash, match=cause):
        read(text, "y", **keys)


@pytest.mark.parametrize(
    "text",
    [
        "%eval_id interface x y\n1   NO_ID  0.5  2\n2   NO_ID  0.7  3\n",
        "A study of x and y\n\n#x  y (m)\n--- ---\n0.5 2\n\n#x  y (m)\n0.7\t3\n",
        "| x | y |\n|---|--:|\n| 0.5 | 2 |\n| 0.7 | 3 |\n",
        "+-----+---+\n| x   | y |\n+=====+===+\n| 0.5 | 2 |\n+-----+---+\n| 0.7 | 3 |\n+-----+---+\n",
        'VARIABLES = "x"\n"y"\nZONE I=2\n0.5 2\n0.7 3\n',
        "# t (x y)\n1 (0.5 2)\n2 (0.7 3)\n",
    ],
)
def test_an_import_takes_the_same_shapes(tmp_path, text):
    (tmp_path / "runs.dat").write_text(text)
    with open_sheet(tmp_path / "runs.dat", ["x", "y"]) as sheet:
        x, y = (next(at for at, heading in enumerate(sheet.headings) if heading.name == name) for name in "xy")
        assert [(cells[x], cells[y]) for _, cells in sheet.rows] == [("0.5", "2"), ("0.7", "3")]


def test_a_short_row_between_spaces_is_not_guessed(tmp_path):
    (tmp_path / "runs.dat").write_text("x y z\n1 2 3\n4 5\n")
    with pytest.raises(StudyError, match="row 3 has 2 cells"), open_sheet(tmp_path / "runs.dat", ["x", "y"]) as sheet:
        list(sheet.rows)


@pytest.mark.parametrize("mark", ",;\t")
def test_a_long_table_whose_rows_leave_out_their_last_cells(read, mark):
    rows = [[at, 1, 2, 3][: 4 if at % 8 < 3 else 2] for at in range(403)]
    text = "".join(mark.join(map(str, row)) + "\n" for row in [["time", "often", "rare 1", "rare 2"], *rows])
    assert read(text, "often", reduce="sum") == 403
    assert read(text + f"12{mark}warnings\n", "rare 2", reduce="sum") == 3 * 153
    assert read(text, "rare 1", reduce="sum", window={"from": 392}) == 2 * 6
    with pytest.raises(Crash, match="cut off"):
        read(text + "403\n", "often")
