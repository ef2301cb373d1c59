"""Workers that someone else started, and that differ from the driver's machine."""

import os
import socket
import ssl
import subprocess
import sys

import pytest
from distributed import LocalCluster

from benchmarks.soak import soak
from benchmarks.tally import wait_until
from shoalmap import StudyError


@pytest.fixture
def with_worker(tally_study):
    """A study on a running scheduler, whose one worker starts inside `wrapper`."""
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:

        def make(wrapper=lambda study: [], **env):
            study = tally_study(cluster={"address": cluster.scheduler_address})
            worker = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--no-nanny"]
            worker += [
                "--name",
                "node7",
                "--nthreads",
                "2",
                "--host",
                "127.0.0.1",
                "--dashboard-address",
                "127.0.0.1:0",
            ]
            subprocess.Popen([*wrapper(study), *worker], env=study.env | env, cwd="/", stderr=subprocess.DEVNULL)
            return study

        yield make


def hiding_the_study(study):
    return ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', study.folder]


def test_files_outcomes_and_logs_travel_when_the_folder_is_not_shared(with_worker, needs, tmp_path):
    needs("unshare", root=True)
    study = with_worker(hiding_the_study, TMPDIR=str(tmp_path))
    (study.tally / "fault").write_text('echo "in $PWD"')
    results = study.run()
    study.assert_exact(6)
    for run in results.runs:
        assert f"in {tmp_path}/shoalmap-0/" in (run.folder(study.results) / "run.log").read_text()

    study.edit(budget=8)
    study.hold()
    driver = study.start("--untracked")
    wait_until(lambda: len(study.seeds("started")) == 8)
    driver.terminate()
    assert driver.wait(10) == 130
    assert not study.processes("solver.sh")


def test_runs_whose_unshared_worker_dies_are_lost_up_to_the_cap(with_worker, needs, tmp_path):
    needs("unshare", root=True)
    study = with_worker(hiding_the_study, TMPDIR=str(tmp_path))
    study.edit(cluster=study.keys["cluster"] | {"retries": 0})
    study.hold()
    driver = study.start("--untracked")
    wait_until(lambda: len(study.seeds("started")) == 2)
    for worker in study.processes("node7"):
        worker.kill()
    assert driver.wait(120) == 2
    assert study.load().summary().losses_by_cause == {"its worker died": 2}


def test_a_worker_without_the_program_is_named(with_worker):
    study = with_worker(PATH=os.devnull)
    with pytest.raises(StudyError, match=r"'sh' was not found on .* the worker node7"):
        study.run()


def test_a_worker_with_another_version_is_named(with_worker, tmp_path):
    (tmp_path / "old/shoalmap-0.0.1.dist-info").mkdir(parents=True)
    (tmp_path / "old/shoalmap-0.0.1.dist-info/METADATA").write_text("Name: shoalmap\nVersion: 0.0.1\n")
    study = with_worker(PYTHONPATH=str(tmp_path / "old"))
    with pytest.raises(StudyError, match=r"the worker node7 .* has shoalmap 0.0.1"):
        study.run()


def test_any_cluster_class_serves(tally_study):
    options = {"n_workers": 0, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    study = tally_study(cluster={"class": "distributed.LocalCluster", "options": options})
    assert study.start("--untracked").wait(120) == 0, study.said()
    study.assert_exact(6)


def test_our_own_cluster_is_closed_to_those_without_its_key(tally_study):
    study = tally_study()
    study.hold()
    study.start("--untracked")
    wait_until(lambda: len(study.seeds("started")) == 2)
    sockets = [
        link
        for process in study.processes("-m shoalmap")
        for link in process.net_connections()
        if link.status == "LISTEN"
    ]
    assert len(sockets) >= 3
    assert {link.laddr.ip for link in sockets} == {"127.0.0.1"}
    assert not any(greets(link.laddr, tls=tls) for link in sockets for tls in (False, True))
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as open_to_all:
        assert greets(("127.0.0.1", open_to_all.scheduler.port), tls=False)


def greets(address, *, tls):
    """Dask speaks first to a client that it accepts."""
    keyless = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    keyless.check_hostname, keyless.verify_mode = False, ssl.CERT_NONE
    try:
        plain = socket.create_connection(address, timeout=1.5)
        with plain, keyless.wrap_socket(plain) if tls else plain as link:
            return bool(link.recv(1))
    except OSError:
        return False


def test_a_worker_that_cannot_write_the_results_is_refused_before_any_run(with_worker, needs):
    needs("unshare", root=True)
    read_only = 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && exec "$@"'
    study = with_worker(lambda study: ["unshare", "-m", "sh", "-c", read_only, study.folder])
    with pytest.raises(StudyError, match=r"could be lost or repeated .* cannot be written and locked there"):
        study.run()
    assert not study.seeds("started")


def test_a_short_soak_with_locks_that_are_local_to_each_node(tmp_path, needs):
    """It kills a worker, the scheduler and the driver, which comes back on another node."""
    needs("mpirun", "bindfs", "unshare", root=True)
    tally = soak(tmp_path, runs=32, kills=3, outages=1, seed=1, local_locks=True)
    assert (tally.recorded, tally.lost, tally.twice, tally.false_labels, tally.processes_left) == (32, 0, 0, 0, 0)
    assert tally.second_drivers == {"refused": 1}
