import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from benchmarks.prefect_server import PrefectServer
from benchmarks.tally import free_port, wait_until


@pytest.fixture(scope="module")
def prefect_server(tmp_path_factory):
    server = PrefectServer(tmp_path_factory.mktemp("server"))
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
def slurm(needs):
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
