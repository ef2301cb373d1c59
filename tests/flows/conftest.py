import os
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import pytest

from benchmarks.tally import wait_until


class PrefectServer:
    def __init__(self, home, port):
        self.api = f"http://127.0.0.1:{port}/api"
        self.env = {"PREFECT_API_URL": self.api}
        self._home, self._port = home, port

    def start(self):
        command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(self._port)]
        env = os.environ | {"PREFECT_HOME": str(self._home), "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "5"}
        with (self._home / "log").open("a") as log:
            self._process = subprocess.Popen(command, env=env, stdout=log, stderr=log, start_new_session=True)
        wait_until(self._answers, 300)

    def kill(self):
        os.killpg(self._process.pid, 9)
        self._process.wait()

    def post(self, path, **body):
        return httpx.post(f"{self.api}/{path}", json=body, timeout=60, trust_env=False).raise_for_status().json()

    def flow_runs(self, name=None, deployment=None):
        """Those that have started, in order."""
        where = (
            {"deployments": {"name": {"any_": [deployment]}}}
            if deployment
            else {"flow_runs": {"name": {"any_": [name]}}}
        )
        runs = self.post("flow_runs/filter", **where)
        return sorted((run for run in runs if run["start_time"]), key=lambda run: run["start_time"])

    def within(self, flow_run, what):
        return self.post(f"{what}/filter", flow_runs={"id": {"any_": [flow_run["id"]]}})

    def _answers(self):
        try:
            return httpx.get(f"{self.api}/health", trust_env=False).is_success
        except httpx.TransportError:
            return False


@pytest.fixture(scope="module")
def prefect_server(tmp_path_factory, free_port):
    server = PrefectServer(tmp_path_factory.mktemp("server"), free_port())
    server.start()
    yield server
    server.kill()


SLURM_CONF = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser=root
AuthInfo=socket={home}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={home}
SlurmdSpoolDir={home}
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000
PartitionName=main Nodes=localhost Default=YES State=UP
"""


class Slurm:
    def __init__(self, home):
        self.env = {
            "SLURM_CONF": str(home / "slurm.conf"),
            "DASK_JOBQUEUE__SLURM__INTERFACE": "lo",
            "XDG_STATE_HOME": str(home),
        }

    def __call__(self, *command, **options):
        options["env"] = options.get("env", os.environ) | self.env
        return subprocess.run(command, capture_output=True, text=True, **options).stdout.strip()

    def jobs(self, states="running,pending"):
        return self("squeue", "--noheader", "--format=%i", f"--states={states}").split()


@pytest.fixture(scope="module")
def slurm(needs, free_port):
    """A real SLURM of one node, on loopback."""
    needs("munged", "slurmctld", "slurmd", "sbatch", root=True)
    # Short, since it holds sockets; and munged wants a folder that all may enter.
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        home = Path(scratch)
        home.chmod(0o755)
        (home / "slurm.conf").write_text(SLURM_CONF.format(home=home, ports=[free_port(), free_port()]))
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        slurm, daemons = Slurm(home), []

        def start(*command):
            with (home / "log").open("a") as log:
                daemons.append(subprocess.Popen(command, env=os.environ | slurm.env, stdout=log, stderr=log))

        try:
            slurm("mungekey", "-c", "-k", home / "munge.key", check=True)
            files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]
            start("munged", "--foreground", f"--socket={home}/munge.socket", *files)
            wait_until((home / "munge.socket").exists)
            start("slurmctld", "-D", "-c")
            start("slurmd", "-D", "-N", "localhost")
            wait_until(lambda: slurm("sinfo", "--noheader", "--format=%T") == "idle", 60)
            yield slurm
            slurm("scancel", "--partition=main")
            wait_until(lambda: not slurm.jobs("running,completing"), 60)
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()
