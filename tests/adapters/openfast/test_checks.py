"""What is settled before anything runs."""

import subprocess
import sys

import pytest

from shoalmap.adapters.openfast.conditions import set_conditions
from shoalmap.adapters.openfast.deck import Deck
from shoalmap.adapters.openfast.options import Options, SteadyState
from shoalmap.adapters.openfast.steady_state import start_steady
from shoalmap.study.errors import StudyError

POINT = {"wind_speed": 12.0, "turbulence": 15.0, "yaw": 0.0}
CASES = "tools/rosco/Examples/Test_Cases"


def one(**keys):
    return {"outputs": {"y": keys}}


@pytest.mark.parametrize(
    ("point", "sets", "options", "words"),
    [
        ({"ShaftTilt": -3.0}, {}, {}, "Did you mean 'ShftTilt'"),
        ({"windspeed": 3.0}, {}, {}, "Did you mean '(H?WindSpeed|wind_speed)'"),
        ({"ShftTilt": -3.0}, {}, {}, "both an input and in"),
        ({"turbulence": 0.15}, {}, {}, "percent"),
        ({}, {"PLExp": 0.1}, {}, "TurbSim.PLExp or InflowWind.PLExp"),
        ({}, {"URef": 8}, {}, "several files"),
        ({}, {"TurbSim.URef": 8}, {}, "wind_speed decides it"),
        ({}, {"HWindSpeed": 8}, {}, "Use wind_speed"),
        ({}, {"RandSeed1": 8}, {}, "seed decides it"),
        ({}, {"TurbModel": "SMOOTH"}, {}, "no turbulence intensity"),
        ({}, {"IEC_WindType": "1EWM50"}, {}, "wind_speed would have no effect: IEC_WindType is 1EWM50"),
        ({}, {"WindProfileType": "USR"}, {}, "wind_speed would have no effect: WindProfileType is USR"),
        ({}, {"WindProfileType": "ts"}, {}, "wind_speed would have no effect"),
        ({}, {"IEC_WindType": "1ETM"}, {}, "1ETM takes no turbulence intensity"),
        ({"TurbSim.PLExp": 0.1}, {"WindProfileType": "LOG"}, {}, "PLExp would have no effect"),
        ({"RICH_NO": 0.1}, {}, {}, "RICH_NO would have no effect: TurbModel is IECKAI"),
        ({"InflowWind.PLExp": 0.1}, {}, {}, "no effect: WindType is 3"),
        ({"VS_RtGnSp": 1000.0}, {}, {}, "no effect: VSContrl is 5, .*used only when VSContrl=1"),
        ({"TYCOn": 5.0}, {}, {}, "no effect: YCMode is 0"),
        ({}, {"DLL_FileName": None}, {}, "DISCON_LIB_PATH"),
        ({}, {"DLL_InFile": "gone", "LoggingLevel": None}, {}, "steady_state"),
        ({}, {"TMax": 10}, {}, "transient leaves nothing"),
        ({}, {"TwrPotent": 0}, {}, "TwrPotent"),
        ({}, {}, {"files": "."}, "holds the study"),
        ({}, {}, {"model": "gone.fst"}, "options.model: 'gone.fst' was not found"),
        ({}, {}, {"wind": f"{CASES}/NREL-5MW/DISCON.IN"}, "input file for TurbSim"),
        ({}, {}, one(statistic="max", channel="TwrBsMty"), "Did you mean 'TwrBsM"),
        ({}, {}, one(statistic="max", channel="FairTen1"), "switched on"),
    ],
)
def test_refusals(turbine, point, sets, options, words):
    with pytest.raises(StudyError, match=words):
        turbine.adapter(sets, **options).check(POINT | point)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"transeint": 3}, "Did you mean 'transient'"),
        (one(statistic="damage", channel="A", slope=4), "damage needs constant"),
        (one(statistic="mean", channel="A", slope=4), "does not use slope"),
        ({"steady_state": {"wind_speed": [4, 5], "rotor_speed": [1], "pitch": [0]}}, "differ in length"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(StudyError, match=words):
        Options.parse({"model": "a", "wind": "b"} | options, "options")


@pytest.mark.parametrize(
    ("point", "sets"),
    [
        ({"TurbSim.PLExp": 0.1, "TPCOn": 1.0, "TimGenOn": 1.0, "TipMass": 1.0}, {}),
        ({"TYCOn": 5.0}, {"YCMode": 5}),
        ({"TYCOn": 5.0, "YCMode": 0}, {}),
        ({}, {"TYCOn": 5.0}),
    ],
)
def test_an_input_that_can_count_is_accepted(turbine, point, sets):
    adapter = turbine.adapter(sets)
    adapter.check(POINT | point)
    assert adapter.sources()


@pytest.mark.parametrize("version", ["v3.4.1", "v6.0.0"])
def test_an_unknown_version_is_refused(turbine, version):
    program = turbine.folder / version / "openfast"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\necho ' OpenFAST-{version}'\n")
    program.chmod(0o755)
    with pytest.raises(StudyError, match=f"is OpenFAST-{version[:4]}, but"):
        turbine.adapter(programs=version).check(POINT)


def test_waves_are_seeded_where_hydrodyn_makes_them(turbine):
    (turbine.folder / "hydro.dat").write_text("123 WaveSeed(1) - seed\nRANLUX WaveSeed(2) - generator\n")
    files = (turbine.folder / CASES / name for name in ("NREL-5MW/NREL-5MW.fst", "Wind/90m_12mps_twr.inp"))
    deck = Deck(*files, {"CompHydro": 1, "HydroFile": "hydro.dat"}, turbine.folder)
    set_conditions(deck, {}, 77)
    assert deck.module("HydroDyn").number("WaveSeed(1)") == 77


def test_the_cluster_study_is_valid_and_names_its_sources(turbine):
    adapter = turbine.adapter(study="cluster.yaml")
    adapter.check(POINT)
    names = {path.name for path in adapter.sources()}
    assert {"NREL-5MW.fst", "90m_12mps_twr.inp", "DU21_A17_coords.txt", "Cp_Ct_Cq.NREL5MW.txt", "libdiscon.so"} <= names
    assert not any("BeamDyn" in name for name in names)


def start(turbine, settings, table=None):
    files = (turbine.folder / CASES / name for name in ("NREL-5MW/NREL-5MW.fst", "Wind/90m_12mps_twr.inp"))
    deck = Deck(*files, settings, turbine.folder)
    start_steady(deck, table)
    return deck.structure.number("RotSpeed"), deck.structure.number("BlPitch(3)")


# Above rated, the pitches are those that NREL published for this turbine. At 11 m/s the controller shaves the peak.
@pytest.mark.parametrize(
    ("wind", "speed", "pitch"), [(6, 6.8, 0), (11, 12.1, 2.4), (15, 12.1, 10.45), (25, 12.1, 23.47)]
)
def test_the_steady_state_follows_from_the_controller(turbine, wind, speed, pitch):
    assert start(turbine, {"TurbSim.URef": wind}) == pytest.approx((speed, pitch), abs=0.7)


def test_a_table_or_the_study_or_a_lack_of_control_overrules_it(turbine):
    table = SteadyState(wind_speed=(0, 20), rotor_speed=(0, 10), pitch=(0, 4))
    assert start(turbine, {"TurbSim.URef": 20, "NacYaw": 60}, table) == (5, 2)
    assert start(turbine, {"TurbSim.URef": 20, "BlPitch": 90}, table) == (10, 90)
    assert start(turbine, {"TurbSim.URef": 6, "CompServo": 0}) == (12.1, 0)


def test_options_need_no_extra_and_the_adapter_asks_for_it():
    script = """
import sys
sys.modules.update(numpy=None, rainflow=None, openfast_io=None)
import shoalmap.adapters.openfast.options
import shoalmap.adapters.openfast.simulator
"""
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "pip install 'shoalmap[wind]'" in said.splitlines()[-1]
