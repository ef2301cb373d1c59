"""Tables as people save them, and the tables that are refused."""

import openpyxl
import pytest

from shoalmap import StudyError, load
from tests.app.tables.desk import CLEAN, RUNS, Desk


def workbook(*rows):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    tab = book.create_sheet("tests")
    for row in rows:
        tab.append(row)
    return book


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",,\n") + ",,,,\n\n",
        '"Height" tests, 2024\n\n' + CLEAN,
        "sep=;\nheight;kind;sag\n0,25;steel;1.234,5\n1,125;alu;-0,004\n1500;steel;\n",
        "height;kind;sag\n0,25;steel;1\xa0234,5\n1,125;alu;\u22120,004\n1 500;steel;#N/A\n",
        'height,kind,sag\n.25,steel,"1,234.5"\n1.125,alu,-4.0D-03\n1.5e3,steel,NaN\n',
        'SAG [mm], Kind ,"Height\n(m)"\n1234.5,Steel,0.25\n\n-0.004, ALU ,1.125\ndiverged,steel,1500\n',
        "# height,kind,sag\n[m],,[mm]\n0.25,steel,1234.5\n# a pause\n1.125,alu,-0.004\n1500,steel\n",
        CLEAN.replace("1500", "height,kind,sag\n1500"),
        ",case,height,kind,sag,notes,date\n0,7,0.25,steel,1234.5,,1.2.24\n1,8,1.125,alu,-0.004,hm,\n2,9,1500,steel,,,\n",
        "height,kind,sag,Status\n0.25,steel,1234.5,Success\n1.125,alu,-0.004,\n1500,steel,,FAILED\n",
        "height,kind,sag,crashed\n0.25,steel,1234.5,0\n1.125,alu,-0.004,0\n1500,steel,,1\n",
        "height,kind,sag,note\n0.25,steel,1234.5,20 °C\n1.125,alu,-0.004,\n1500,steel,,\n".encode("cp1252"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_runs(desk, content):
    desk.add(content)
    assert desk.runs() == RUNS


def test_the_table_is_found_in_a_workbook(desk):
    rows = [["Title"], [], [None, "Height (m)", "kind", "sag"], [None, 0.25, "steel", 1234.5, None, "aside"], []]
    said = desk.add(workbook(*rows, [None, 1.125, "alu", "-0,004"], [None, 1500, "steel"]), "runs.XLSX")
    assert desk.runs() == RUNS
    assert "sheet 'tests'" in said and "1 row read as crashed" in said and "(row 7)" in said


def test_a_formula_that_was_never_worked_out_is_not_a_crash(desk):
    with pytest.raises(StudyError, match=r"row 2, column 'sag': found '=A2\*2'"):
        desk.add(workbook(["height", "kind", "sag"], [1, "alu", "=A2*2"]), "runs.xlsx")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "ca. 3,alu,1\n", "row 5, column 'height': found 'ca. 3'"),
        (CLEAN + ",alu,1\n", "row 5, column 'height': it is empty"),
        (CLEAN + "nan,alu,1\n", "row 5, column 'height': found nan"),
        (CLEAN + "1_0,alu,1\n", "row 5, column 'height': found '1_0'"),
        (CLEAN + "3,oak,1\n", "row 5, column 'kind': found 'oak'"),
        (CLEAN + "3,alu,#REF!\n", "row 5, column 'sag': found '#REF!'"),
        (CLEAN + '"1,234",alu,1\n', "row 5, column 'height': '1,234' could be 1234 or 1.234"),
        ("height;kind;sag\n1.234;alu;1\n", "'1.234' could be 1234 or 1.234"),
        ("height;kind;sag\n0,5;alu;1\n1.234;alu;1\n", "row 3, column 'height': '1.234' could be"),
        (CLEAN + "0,5,alu,1\n", "row 5 has 4 cells, and the header has 3"),
        (CLEAN + '3,alu,"1\n4,alu,2\n', "row 5: unexpected end of data"),
        ("height,kind,sag,mass\n1,alu,2,3\n2,alu,2", "row 3, column 'mass': the row ends before"),
        (CLEAN.replace("height", "height (mm)"), "is in mm, and the study has it in m"),
        (CLEAN.replace("sag\n", "sag\n[mm],,\n"), "is in mm, and the study has it in m"),
        (CLEAN.replace("height", "hieght"), "no column is named 'height'; row 1 has 'hieght'"),
        (CLEAN.replace("sag", "sagg"), "no column is named 'sag'.*Did you mean 'sagg'"),
        ("height,kind,sag,Height\n1,alu,2,3\n", "columns 1 .* and 4 .* are both 'height'"),
        ("height,kind,sag,status\n1,alu,2,0\n", "row 2, column 'status': found '0'"),
        ("height,kind,sag,seed\n1,alu,2,0.5\n", "row 2, column 'seed'"),
        ("height,kind,sag\n", "no rows below the header"),
        ("", "found no header"),
        (CLEAN.encode("utf-16"), "UTF-16"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_file_names_its_fault_and_adds_nothing(desk, content, message):
    with pytest.raises(StudyError, match=message):
        desk.add(content)
    assert desk.runs() == []


@pytest.mark.parametrize(("name", "message"), [("runs.xlsx", "not an Excel workbook"), ("runs.xls", "Save it as")])
def test_a_file_of_another_kind_is_refused(desk, name, message):
    with pytest.raises(StudyError, match=message):
        desk.add(CLEAN, name)


def test_only_outputs_that_the_study_names_make_a_crash(desk):
    desk.add("height,kind,sag,mass,status\n1,alu,2,,\n2,alu,2,NaN,\n3,alu,inf,7,\n4,alu,,7,ok\n5,alu,2,7,crashed\n")
    assert [run[2] for run in desk.runs()] == ["ok", "ok", "crashed", "ok", "crashed"]


def test_a_study_that_names_no_output_takes_the_columns_of_numbers(tmp_path):
    desk = Desk(tmp_path, limits={})
    with pytest.raises(StudyError, match="nothing says whether row 2 ran"):
        desk.add("height,kind,notes\n1,alu,\n")
    with pytest.raises(StudyError, match=r"row 3, column 'y'.*may or may not have crashed"):
        desk.add("height,kind,y,z\n1,alu,2,3\n2,alu,,3\n")
    desk.add("id,height,kind,y,notes\n1,1,alu,2,\n2,2,alu,,odd\n")
    assert desk.runs() == [(1, "alu", "ok", {"y": 2}), (2, "alu", "crashed", {})]


def test_one_column_may_show_what_anothers_commas_mean(desk):
    desk.add('height,kind,sag,mass\n0.5,alu,"1,234.5","1,500"\n')
    assert desk.runs() == [(0.5, "alu", "ok", {"sag": 1234.5, "mass": 1500})]


def test_names_that_differ_only_in_case_keep_their_own_columns(tmp_path):
    desk = Desk(tmp_path, inputs={"T": {"low": 0, "high": 9}, "t": {"low": 0, "high": 9}})
    desk.add("t (s),T,sag\n1,2,3\n")
    assert load(desk.path).runs[0].point == {"t": 1, "T": 2}


@pytest.mark.parametrize(
    "content",
    [
        ",number,value,duration,params_height,params_kind,state\n0,0,2,0 days 00:00:01,1,alu,COMPLETE\n"
        "1,1,,0 days 00:00:01,2,alu,FAIL\n2,2,9,0 days 00:00:01,3,alu,PRUNED\n3,3,,,,,WAITING\n",
        "number,values_sag,params_height,params_kind,state\n0,2,1,alu,COMPLETE\n1,,2,alu,FAIL\n2,,,,RUNNING\n",
        "trial_index,arm_name,trial_status,generation_node,sag,height,kind\n0,0_0,COMPLETED,Sobol,2,1,alu\n"
        "1,1_0,FAILED,Sobol,,2,alu\n2,2_0,EARLY_STOPPED,MBM,9,3,alu\n3,3_0,ABANDONED,MBM,,4,alu\n"
        "4,4_0,RUNNING,MBM,1,5,alu\n",
        "%eval_id,interface,height,kind,sag\n1,0,1,alu,2\n2,0,2,alu,nan\n",
        "height,kind,sag,exit code\n1,alu,2,0\n2,alu,,139\n",
        "height,kind,sag,is_converged,timed out\n1,alu,2,1.0,no\n2,alu,,1.0,yes\n",
    ],
    ids=["Optuna", "Optuna with names", "Ax", "Dakota", "exit codes", "two flags"],
)
def test_other_tools_tables(tmp_path, content):
    desk = Desk(tmp_path, limits={}, minimize="sag")
    desk.add(content)
    assert desk.runs() == [(1, "alu", "ok", {"sag": 2}), (2, "alu", "crashed", {})]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("outcome", "10"),
        ("outcome", "11"),
        ("run status", "02"),
        ("valid", ["TRUE", "FALSE"]),
        ("flag", "01"),
        ("verdict", ["pass", "fail"]),
        ("state", ["COMPLETE", "ODD"]),
        ("trial_status", ["good", "bad"]),
    ],
)
def test_a_column_that_may_be_a_status_is_refused(desk, name, cells):
    with pytest.raises(StudyError, match=f"column '{name}'"):
        desk.add(f"height,kind,sag,{name}\n1,alu,2,{cells[0]}\n2,alu,3,{cells[1]}\n")
