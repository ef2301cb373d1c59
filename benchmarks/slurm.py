"""A real SLURM of two nodes on loopback, each with a host name of its own, 8 cores and 2 pretended GPUs. Needs root."""

import os
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.nodes import on_node, only_loopback
from benchmarks.tally import free_port, wait_until

PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "unshare", "ip")
NODES = ("node1", "node2")
_CONF = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser=root
AuthInfo=socket={home}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={home}
SlurmdSpoolDir={home}/%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/%n.pid
TmpFS={home}/%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=pmix
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
ReturnToService=2
GresTypes=gpu
NodeName=node1 NodeAddr=127.0.0.1 Port={ports[1]} CPUs=8 RealMemory=16000 Gres=gpu:2
NodeName=node2 NodeAddr=127.0.0.1 Port={ports[2]} CPUs=8 RealMemory=16000 Gres=gpu:2
PartitionName=main Nodes=node[1-2] Default=YES State=UP
"""


class Slurm:
    def __init__(self, home: Path) -> None:
        self.env = {
            "SLURM_CONF": str(home / "slurm.conf"),
            "DASK_JOBQUEUE__SLURM__INTERFACE": "lo",
            "XDG_STATE_HOME": str(home),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "self,tcp",
            "OMPI_MCA_btl_tcp_if_include": "lo",
            "OMPI_MCA_oob_tcp_if_include": "lo",
            # The nodes have fewer cores than SLURM is told.
            "OMPI_MCA_mpi_yield_when_idle": "1",
        }

    def __call__(self, *command: object, **options: Any) -> str:
        options["env"] = options.get("env", os.environ) | self.env
        return str(subprocess.run(list(map(str, command)), capture_output=True, text=True, **options).stdout).strip()

    def jobs(self, states: str = "running,pending,suspended") -> list[str]:
        return self("squeue", "--noheader", "--format=%i", f"--states={states}").split()

    def clear(self) -> None:
        self("scancel", "--partition=main")
        wait_until(lambda: not self.jobs("running,suspended,completing"), 60)


@contextmanager
def slurm_cluster() -> Iterator[Slurm]:
    # Short, since it holds sockets; and munged wants a folder that all may enter.
    with only_loopback(), tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        home = Path(scratch)
        home.chmod(0o755)
        (home / "slurm.conf").write_text(_CONF.format(home=home, ports=[free_port() for _ in range(3)]))
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (home / "gres.conf").write_text(f"Name=gpu File={home}/gpu[0-1]\n")
        for number in range(2):
            os.mknod(home / f"gpu{number}", stat.S_IFCHR | 0o600, Path(os.devnull).stat().st_rdev)
        slurm, daemons = Slurm(home), []

        def start(*command: str) -> None:
            with (home / "log").open("a") as log:
                daemons.append(subprocess.Popen(command, env=os.environ | slurm.env, stdout=log, stderr=log))

        try:
            slurm("mungekey", "-c", "-k", home / "munge.key", check=True)
            files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]
            start("munged", "--foreground", f"--socket={home}/munge.socket", *files)
            wait_until((home / "munge.socket").exists)
            start("slurmctld", "-D", "-c")
            for node in NODES:
                (home / node).mkdir()
                start(*on_node(node, home), "slurmd", "-D", "-N", node)
            wait_until(lambda: slurm("sinfo", "--noheader", "--format=%T %D") == "idle 2", 60)
            yield slurm
            slurm.clear()
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()
