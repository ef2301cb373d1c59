"""Failures that are slow or hard to provoke, as OpenFAST 5.0.0 words them. test_simulations.py has the real thing."""

import textwrap

import pytest

from shoalmap.adapters.openfast.logs import openfast_failure, turbsim_failure
from shoalmap.adapters.simulator import Crash
from shoalmap.study.errors import StudyError

BEGUN = "  Time: 0 of 40 seconds.\n"
WARNINGS = " ** WARNING: Tower strike. **\n\n UA_CalcOutput:Mach number exceeds 0.3. Theory is invalid.\n\n"
MOVING = f"{BEGUN}{WARNINGS} Time: 5 of 40 seconds.\n"
EXHAUSTED = "Error: GF wind array was exhausted at 6.5 seconds (trying to access data at {} seconds)."
OUTSIDE = "G3D wind array boundaries violated. Grid too small in Z direction (Z={} m is above grid.)"
SEGFAULT = Crash("segmentation fault")


def stopped(message, when="at simulation time 6.5 of 40 seconds", before=MOVING, routines=1):
    wrapped = textwrap.fill(
        "FAST_Solution:" + "x" * routines + ":" + message, 99, initial_indent=" ", subsequent_indent=" "
    )
    return f"{before}{wrapped}\n\n OpenFAST encountered an error {when}.\n  FATAL ERROR\n\n  Aborting OpenFAST.\n"


@pytest.mark.parametrize(
    ("message", "kind", "words"),
    [
        ("TwrInfl:Tower strike.", Crash, "tower strike"),
        ("Mach number exceeds 1.0. Equations cannot be evaluated.", Crash, "Mach"),
        (EXHAUSTED.format("NaN"), Crash, "NaN"),
        (EXHAUSTED.format("3.1E+08"), Crash, "far outside"),
        (OUTSIDE.format("52000"), Crash, "far outside"),
        (EXHAUSTED.format("11.7"), StudyError, "too short"),
        (OUTSIDE.format("163.2"), StudyError, "too small"),
        ("Failed to converge.", Crash, "OpenFAST stopped"),
        ("No space left on device", Crash, "no space left"),
    ],
)
def test_a_message_means_the_same_wherever_it_is_wrapped(message, kind, words):
    for routines in range(1, 200):
        failure = openfast_failure(stopped(message, routines=routines), SEGFAULT)
        assert isinstance(failure, kind)
        assert words in str(failure)


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (stopped("Invalid numerical input for ConvTol.", "during module initialization", ""), "ConvTol"),
        (stopped("A value is NaN.", "during simulation initialization", BEGUN), "NaN"),
        (stopped("F_LPFType must be 1 or 2.", "at simulation time 0 of 40 seconds", BEGUN), "F_LPFType"),
        (" Running ServoDyn.\n", "segmentation fault"),
    ],
)
def test_a_failure_before_the_first_step_is_the_studys(log, words):
    failure = openfast_failure(log, SEGFAULT)
    assert isinstance(failure, StudyError)
    assert words in str(failure)


def test_a_segmentation_fault_under_way_is_a_crash():
    assert openfast_failure(MOVING, SEGFAULT) is SEGFAULT


def test_turbsim_never_crashes_a_point():
    failure = turbsim_failure(" Reading the input file.\n\n ReadInputFile:Invalid input.\n\n  Aborting TurbSim.\n")
    assert isinstance(failure, StudyError)
    assert str(failure) == "TurbSim failed: Invalid input."
    assert isinstance(turbsim_failure("Fortran runtime error: Disk quota exceeded\n"), Crash)
