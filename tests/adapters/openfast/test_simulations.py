"""The real TurbSim and OpenFAST. Each failure costs 3 s more, which OpenFAST waits before it exits."""

import numpy as np
import pytest

from shoalmap.adapters.openfast.series import Series
from shoalmap.adapters.simulator import Lost
from shoalmap.adapters.supervision.attempt import attempt
from shoalmap.adapters.supervision.job import Job

CASES = "tools/rosco/Examples/Test_Cases"
REFERENCE_TURBINE = {"ShftTilt": None, "PreCone": None}
BRIEF = {"TMax": 12}
DEL = {"statistic": "del", "channel": "TwrBsMyt", "slope": 4}


def means(*channels):
    return {channel: {"statistic": "mean", "channel": channel} for channel in channels}


@pytest.fixture(scope="module")
def success(turbine):
    outputs = turbine.keys().options["outputs"] | means("Wind1VelX", "NacYaw", "GenPwr")
    outputs["gusts"] = {"statistic": "std", "channel": "wind1velx", "transient": 0}
    return turbine.simulate(outputs=outputs)


def test_a_success_meets_its_conditions(success):
    outcome, run = success
    assert outcome.status == "ok", outcome.cause
    outputs = outcome.outputs
    assert outputs["Wind1VelX"] == pytest.approx(18, rel=0.05)
    assert outputs["gusts"] == pytest.approx(0.08 * 18, rel=0.05)
    assert outputs["NacYaw"] == pytest.approx(10, abs=0.01)
    assert outputs["GenPwr"] == pytest.approx(5000, rel=0.03)
    assert 0 < outputs["clearance"] < 4
    assert outputs["tower_damage"] == pytest.approx(30 * outputs["tower_del"] ** 4 / 1.25e25, rel=0.01)
    assert not (run.dir / "deck/wind.bts").exists()
    assert "terminated normally" in run.log.read_text()


def test_kept_series_give_new_outputs(turbine, success):
    outputs = {"steep": DEL | {"slope": 10}, "flat": DEL, "low": {"statistic": "min", "channel": "RootMyc1"}}
    again = turbine.adapter(outputs=outputs, transient=20).reread({}, success[1])
    series = Series(success[1].dir / "deck/model.outb")
    assert again["low"] == np.min(series["RootMyc1"][series.time >= 20])
    assert again["flat"] < again["steep"] < np.ptp(series["TwrBsMyt"])
    with pytest.raises(Lost, match="did not record PtfmPitch"):
        turbine.adapter(outputs=means("PtfmPitch")).reread({}, success[1])


def test_the_seed_decides_the_wind_and_dropped_series_are_missed(turbine):
    sets = BRIEF | {"LoggingLevel": 1}
    (first, run), (same, _), (other, _) = (turbine.simulate(sets, seed=n, drop="series") for n in (5, 5, 2**31 - 1))
    assert first.outputs == same.outputs != other.outputs
    assert other.status == "ok"
    assert {file.suffix for file in (run.dir / "deck").iterdir()} & {".outb", ".dbg", ".bts"} == {".bts"}
    assert turbine.adapter(sets).reread({}, run) == first.outputs
    with pytest.raises(Lost, match="not kept"):
        turbine.adapter(sets, outputs={"y": DEL}).reread({}, run)


def test_a_tower_strike_keeps_its_files(turbine):
    outcome, run = turbine.simulate(point={"wind_speed": 11.0, "turbulence": 20.0, "yaw": 0.0}, drop=["wind", "series"])
    assert (outcome.status, outcome.cause) == ("crashed", "tower strike")
    assert (run.dir / "deck/wind.bts").exists() and (run.dir / "deck/model.outb").exists()


def test_a_strike_at_the_first_step_is_not_hidden_by_the_controllers_status_line(turbine):
    outcome, run = turbine.simulate(BRIEF | {"ShftTilt": 3, "Azimuth": 180, "LoggingLevel": 1})
    assert "Generator speed" in run.log.read_text().partition("TwrInfl:")[2]
    assert (outcome.status, outcome.cause) == ("crashed", "tower strike")


def test_a_blow_up(turbine):
    outcome, _ = turbine.simulate(BRIEF | REFERENCE_TURBINE | {"DT": 0.05})
    assert outcome.status == "crashed"
    assert outcome.cause.startswith("blow-up")


@pytest.mark.parametrize("wind_speed", [6.0, 22.0])
def test_nonsense_with_exit_status_0_is_a_crash(turbine, wind_speed):
    """In the lighter wind the rotor swings between 0 and 14 rpm, which no range of speeds would catch."""
    point = {"wind_speed": wind_speed, "turbulence": 5.0}
    outcome, run = turbine.simulate(REFERENCE_TURBINE | {"DT": 0.0375, "TMax": 30}, point)
    assert "OpenFAST terminated normally" in run.log.read_text()
    assert outcome.status == "crashed"
    assert outcome.cause.startswith("implausible rotor speed")


@pytest.mark.parametrize(
    ("sets", "options", "words"),
    [
        ({"TwrFile": "gone.dat"}, {}, "gone.dat"),
        ({"UsableTime": 2, "AnalysisTime": 2}, {}, "wind field is too short"),
        ({"DLL_InFile": "gone.IN", "LoggingLevel": None, "RotSpeed": 12, "BlPitch": 15}, {}, "gone.IN"),
        ({"NumGrid_Y": "many"}, {}, "TurbSim failed"),
        ({}, {"outputs": means("TwHt1MLxt")}, "TwHt1MLxt invalid"),
        ({}, {"programs": "nowhere"}, "not found"),
    ],
)
def test_a_set_up_fault_is_an_error(turbine, sets, options, words):
    outcome, _ = turbine.simulate(BRIEF | sets, **options)
    assert outcome.status == "error"
    assert words in outcome.cause


def test_a_killed_program_is_lost(turbine, tools):
    programs = turbine.folder / "killed"
    programs.mkdir()
    (programs / "turbsim").symlink_to(tools / "openfast/bin/turbsim")
    (programs / "openfast").write_text(
        f'#!/bin/sh\n(sleep 0.3; kill $$) &\nexec "{tools}/openfast/bin/openfast" "$@"\n'
    )
    (programs / "openfast").chmod(0o755)
    outcome, _ = turbine.simulate({"TMax": 200}, programs="killed")
    assert (outcome.status, outcome.cause) == ("lost", "ended from outside by SIGTERM")


def test_a_full_disk_is_lost(turbine):
    folder = turbine.folder / "full"
    (folder / "deck").mkdir(parents=True)
    (folder / "deck/model.fst").symlink_to("/dev/full")
    outcome = attempt(Job.of(turbine.keys(BRIEF), turbine.folder, folder, {"wind_speed": 18.0}, 1))
    assert outcome.status == "lost", outcome.cause


def test_a_floating_turbine_from_another_folder_layout(turbine):
    (turbine.folder / "control").mkdir()
    (turbine.folder / "control/gains.txt").write_text("1")
    sets = dict.fromkeys(("ShftTilt", "PreCone", "DT", "YawDOF")) | {
        **{"HubHt": 150, "TurbSim.RefHt": 150, "GridHeight": 290, "GridWidth": 290},
        **{"TMax": 2, "WaveTMax": 60, "TmaxIC": 1, "WvDiffQTF": False, "WvSumQTF": False, "DiffQTF": 0},
    }
    outcome, run = turbine.simulate(
        sets,
        {"wind_speed": 14.0, "turbulence": 10.0, "WaveHs": 2.5},
        model=f"{CASES}/IEA-15-240-RWT/IEA-15-240-RWT-UMaineSemi/IEA-15-240-RWT-UMaineSemi.fst",
        files="control",
        transient=1,
        outputs=means("RotSpeed", "FairTen2", "HydroFzi", "AB1N005Alpha") | {"gap": {"statistic": "clearance"}},
    )
    assert outcome.status == "ok", outcome.cause
    assert outcome.outputs["RotSpeed"] == pytest.approx(7.56, rel=0.1)
    assert outcome.outputs["FairTen2"] == pytest.approx(2.44e6, rel=0.1)
    assert 15 < outcome.outputs["gap"] < 40
    assert (run.dir / "control/gains.txt").exists()
