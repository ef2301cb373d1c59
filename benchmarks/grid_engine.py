"""Run studies on a real Grid Engine, with a submit limit, a deleted job, a suspended job and one that cannot start.

python -m benchmarks.grid_engine FOLDER

It needs root. FOLDER holds Debian's gridengine-common, -client, -exec and -master, each unpacked with `dpkg -x`, so
that no service is installed. They need the packages libjemalloc2, libdb5.3, libtirpc3, libhwloc15 and libmunge2.
"""

import ctypes
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

import shoalmap
from benchmarks.nodes import only_loopback
from benchmarks.tally import MARK, SHOALMAP, TallyStudy, wait_until

_CLONE_NEWNS = 0x20000


def call(*command: object) -> str:
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True).stdout


def with_settings(text: str, path: Path, **settings: object) -> Path:
    text = text.replace("\\\n", "")
    for name, value in settings.items():
        text = re.sub(rf"(?m)^{name}\s.*", f"{name} {value}", text)
    path.write_text(text)
    return path


@contextmanager
def grid_engine(packages: Path, home: Path) -> Iterator[None]:
    # The programs look for their libraries in /usr, so this process gets a view of that with the packages laid over.
    if ctypes.CDLL(None).unshare(_CLONE_NEWNS):
        raise SystemExit("This needs root.")
    call("mount", "--make-rprivate", "/")
    call("mount", "-t", "overlay", "-o", f"lowerdir={packages}/usr:/usr", "overlay", "/usr")
    programs, shared, common = Path("/usr/lib/gridengine"), Path("/usr/share/gridengine"), home / "default/common"
    for folder in (common, home / "spool", home / "qmaster/job_scripts", home / "execd", home / "bin", home / "lib"):
        folder.mkdir(parents=True)
    for folder in ("bin", "lib"):
        for architecture in ("lx-amd64", "lx-arm64"):
            (home / folder / architecture).symlink_to(programs)
    os.environ.update(SGE_ROOT=str(home), SGE_QMASTER_PORT="6444", SGE_EXECD_PORT="6445", SGE_ND="1")
    os.environ.update(PATH=f"{programs}:{os.environ['PATH']}", LD_LIBRARY_PATH=str(programs), XDG_STATE_HOME=str(home))
    places = {"spooling_params": home / "spool", "qmaster_spool_dir": home / "qmaster", "binary_path": home / "bin"}
    with_settings((shared / "default-bootstrap").read_text(), common / "bootstrap", admin_user="none", **places)
    (common / "act_qmaster").write_text("localhost\n")
    (common / "host_aliases").write_text(f"localhost {os.uname().nodename}\n")
    quick = {"min_uid": 0, "min_gid": 0, "max_u_jobs": 2, "load_report_time": "00:00:02", "login_shells": "none"}
    defaults = (shared / "default-configuration").read_text()
    call("spoolinit", "berkeleydb", "libspoolb", home / "spool", "init")
    for kind, source in {
        "configuration": with_settings(defaults, home / "global", execd_spool_dir=home / "execd", **quick),
        "complexes": shared / "util/resources/centry",
        "usersets": shared / "util/resources/usersets",
        "managers": "root",
    }.items():
        call("spooldefaults.bin", kind, source)
    daemons = []
    try:
        daemons.append(subprocess.Popen(["sge_qmaster"], stdout=subprocess.DEVNULL))
        wait_until(lambda: subprocess.run(["qconf", "-as", "localhost"], capture_output=True).returncode == 0, 60)
        call("qconf", "-Msconf", with_settings(call("qconf", "-ssconf"), home / "file", schedule_interval="0:0:1"))
        queue = {"qname": "main", "hostlist": "localhost", "slots": 8, "load_thresholds": "NONE", "pe_list": "NONE"}
        call("qconf", "-Aq", with_settings(call("qconf", "-sq"), home / "file", **queue))
        daemons.append(subprocess.Popen(["sge_execd"], stdout=subprocess.DEVNULL))
        yield
    finally:
        for daemon in reversed(daemons):
            daemon.kill()
            daemon.wait()


def jobs(states: str = "prs") -> list[str]:
    return re.findall(r"(?m)^ *(\d+) ", call("qstat", "-s", states))


@contextmanager
def started(folder: Path, **options: Any) -> Iterator[tuple[TallyStudy, subprocess.Popen[str]]]:
    """A study of ten runs that wants ten jobs, whose runs are held."""
    options |= {"cores": 1, "memory": "1 GB", "interface": "lo", "job_extra_directives": [f"-v {MARK}"]}
    cluster = {"class": "dask_jobqueue.SGECluster", "workers": 10, "options": options}
    study = TallyStudy(folder, budget=10, initial=10, cluster=cluster)
    (study.tally / "hold").touch()
    command = [*SHOALMAP, "run", str(study.path), "--untracked"]
    with subprocess.Popen(command, env=study.env, stderr=subprocess.PIPE, text=True) as driver:
        try:
            yield study, driver
        finally:
            study.kill_all()


def main(scratch: Path) -> None:
    with started(scratch / "busy") as (study, driver):
        wait_until(lambda: len(study.seeds("started")) == 2)
        solvers, (deleted, suspended) = study.processes("solver.sh"), jobs("r")
        call("qmod", "-sj", suspended)
        wait_until(lambda: sum(solver.status() == psutil.STATUS_STOPPED for solver in solvers) == 1)
        begun = time.monotonic()
        call("qdel", deleted)
        wait_until(lambda: not all(solver.is_running() for solver in solvers))
        print(
            f"The deleted job's simulation ended after {time.monotonic() - begun:.1f} s. The suspended job's stopped."
        )
        (study.tally / "hold").unlink()
        wait_until(lambda: study.seeds("finished").total() == 9, 300)
        call("qmod", "-usj", suspended)
        print(driver.communicate(timeout=300)[1], f"Exit status {driver.returncode}.")
        wait_until(lambda: not jobs() and not study.processes())
        summary = shoalmap.load(study.path).summary()
        print(f"{summary.runs} runs, {study.seeds('finished').total()} finished, losses: {summary.losses_by_cause}.")
    with started(scratch / "broken", job_script_prologue=["echo no such module", "exit 1"]) as (study, driver):
        print(driver.communicate(timeout=300)[1], f"Exit status {driver.returncode}. Jobs left: {len(jobs())}.")


if __name__ == "__main__":
    with only_loopback(), tempfile.TemporaryDirectory() as root, grid_engine(Path(sys.argv[1]).resolve(), Path(root)):
        main(Path(root))
