"""Studies under real Prefect servers."""

import os
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import httpx
import pytest

from benchmarks.tally import free_port, wait_until


@pytest.fixture
def tracked_study(tally_study, prefect_server):
    def make(**keys):
        study = tally_study(**keys)
        study.env |= prefect_server.env | {"PREFECT_RUNNER_POLL_FREQUENCY": "2"}
        return study

    return make


def completed(server, deployment):
    return [run for run in server.flow_runs(deployment=deployment) if run["state_type"] == "COMPLETED"]


def test_an_outage_does_not_stop_a_study_and_prefect_catches_up(tracked_study, prefect_server):
    study = tracked_study(name="Outage <b>")
    study.hold()
    driver = study.start()
    wait_until(lambda: prefect_server.flow_runs("Outage <b>") and len(study.seeds("started")) == 2)
    prefect_server.kill()
    (study.tally / "fault").write_text(
        '[ "$(wc -l < "$2/started")" -gt 4 ] && until [ -e "$2/back" ]; do sleep 0.1; done'
    )
    study.release()
    wait_until(lambda: len(study.seeds("started")) == 6)
    prefect_server.start()
    (flow_run,) = prefect_server.flow_runs("Outage <b>")
    wait_until(lambda: len(prefect_server.within(flow_run, "task_runs")) == 9)
    (study.tally / "back").touch()
    assert driver.wait(120) == 0
    study.assert_exact(6)

    assert prefect_server.flow_runs("Outage <b>")[0]["state_type"] == "COMPLETED"
    tasks = prefect_server.within(flow_run, "task_runs")
    assert Counter(task["name"].split()[0] for task in tasks) == {"round": 3, "run": 6}
    assert {task["state_type"] for task in tasks} == {"COMPLETED"}
    assert sum(task["state_name"] == "SimulatorCrashed" for task in tasks) == study.load().summary().crashed
    artifacts = {artifact["type"]: artifact["data"] for artifact in prefect_server.within(flow_run, "artifacts")}
    assert artifacts["progress"] == 100
    assert "exit code 3" in str(artifacts["table"])
    assert artifacts["image"].startswith("data:image/png")


def test_a_server_that_never_answers_does_not_stop_a_study(tally_study):
    study = tally_study()
    study.env["PREFECT_API_URL"] = f"http://127.0.0.1:{free_port()}/api"
    assert study.start().wait(120) == 0
    study.assert_exact(6)
    assert "incomplete" in study.said()


def test_the_flow_run_of_a_killed_driver_is_closed_by_the_next(tracked_study, prefect_server):
    study = tracked_study(name="killed")
    study.hold()
    driver = study.start()
    wait_until(lambda: len(study.seeds("started")) == 2 and prefect_server.flow_runs("killed"))
    driver.kill()
    driver.wait()
    study.release()
    assert study.start().wait(120) == 0
    study.assert_exact(6)
    assert [run["state_type"] for run in prefect_server.flow_runs("killed")] == ["CRASHED", "COMPLETED"]


def test_cancelling_in_prefect_ends_the_simulations(tracked_study, prefect_server):
    study = tracked_study(name="cancelled")
    study.hold()
    driver = study.start()
    (flow_run,) = wait_until(lambda: len(study.seeds("started")) == 2 and prefect_server.flow_runs("cancelled"))
    prefect_server.post(f"flow_runs/{flow_run['id']}/set_state", state={"type": "CANCELLING"})
    assert driver.wait(10) == 130
    wait_until(lambda: not study.processes(), 1)
    assert prefect_server.flow_runs("cancelled")[0]["state_type"] == "CANCELLED"


def test_each_scheduled_run_continues_the_last(tracked_study, prefect_server):
    study = tracked_study(name="served")
    serving = study.start("--every", "5 s", "--runs", "3", command="serve")
    wait_until(lambda: len(completed(prefect_server, "served")) >= 3, 300)
    runs = completed(prefect_server, "served")[:3]
    study.assert_exact(6)
    names = [
        {task["name"] for task in prefect_server.within(run, "task_runs") if "run " in task["name"]} for run in runs
    ]
    assert names == [{"run 1", "run 2", "run 3"}, {"run 4", "run 5", "run 6"}, set()]
    assert runs[0]["end_time"] <= runs[1]["start_time"]
    assert {"progress", "table", "image"} <= {
        artifact["type"] for artifact in prefect_server.within(runs[0], "artifacts")
    }

    study.hold()
    study.edit(budget=8)
    wait_until(lambda: len(study.seeds("started")) == 8)
    (running,) = [run for run in prefect_server.flow_runs(deployment="served") if run["state_type"] == "RUNNING"]
    prefect_server.post(f"flow_runs/{running['id']}/set_state", state={"type": "CANCELLING"})
    wait_until(lambda: not study.processes("solver.sh") and not study.processes("local_worker"), 10)
    wait_until(lambda: "CANCELLED" in {run["state_type"] for run in prefect_server.flow_runs(deployment="served")})
    os.killpg(serving.pid, signal.SIGTERM)
    serving.wait(30)


def test_the_work_pool_deployment_in_deploy(tracked_study, prefect_server):
    study = tracked_study(budget=12)
    shutil.copy(Path(__file__).parents[2] / "deploy/prefect.yaml", study.folder)

    def prefect(*words):
        subprocess.run(
            [sys.executable, "-m", "prefect", *words], env=study.env, cwd=study.folder, check=True, timeout=300
        )

    prefect("work-pool", "create", "shoalmap", "--type", "process")
    prefect("deploy", "--all")
    prefect("deployment", "run", "shoalmap/nightly")
    prefect("worker", "start", "--pool", "shoalmap", "--run-once")
    assert completed(prefect_server, "nightly")
    study.assert_exact(10)


def test_our_own_server_has_a_password_and_ends_with_a_killed_driver(tally_study):
    study = tally_study()
    for name in ("DO_NOT_TRACK", "PREFECT_SERVER_ANALYTICS_ENABLED"):
        del study.env[name]
    study.hold()
    driver = study.start()
    (server,) = wait_until(lambda: study.processes("shoalmap.flows.prefect.server"))
    assert (server.environ()["DO_NOT_TRACK"], server.environ()["PREFECT_SERVER_ANALYTICS_ENABLED"]) == ("1", "false")
    (address,) = {link.laddr for link in server.net_connections() if link.status == "LISTEN"}
    assert address.ip == "127.0.0.1"
    assert (
        httpx.post(f"http://127.0.0.1:{address.port}/api/flows/filter", timeout=200, trust_env=False).status_code == 401
    )
    study.release()
    wait_until(lambda: study.seeds("finished"))
    assert not study.processes("uvicorn")
    driver.kill()
    wait_until(lambda: not study.processes(), 10)
