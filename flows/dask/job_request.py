"""What each job asks its queue for, as options for one of dask-jobqueue's cluster classes."""

import math
import os
import re
from pathlib import Path
from typing import Any

import dask.config
from dask.utils import parse_bytes

from shoalmap.flows.versions.fingerprint import digest
from shoalmap.study.spec.cluster import UNLIMITED
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.spec.simulator import SimulatorKeys
from shoalmap.study.units import slurm_seconds, to_seconds


class JobRequest:
    def __init__(self, file: StudyFile, simulator: SimulatorKeys, job_class: Any) -> None:
        self._file, self._keys, self._simulator = file, file.study.cluster, simulator
        self._config_name = self._keys.options.get("config_name") or job_class.config_name
        # A site's own subclass has a name of its own, and the commands of the class that it extends.
        bases = [base for base in job_class.__mro__ if vars(base).get("config_name")]
        self.queue: str = [base for base in bases if base.cancel_command == job_class.cancel_command][-1].config_name
        self._cores = self._option("cores")
        if not isinstance(self._cores, int) or not self._option("memory"):
            raise file.fault("cluster.options: give each job's cores and memory, such as {cores: 8, memory: 16 GB}.")
        if self._cores * self._keys.nodes < simulator.cores:
            raise file.fault(
                f"simulator.cores: a run needs {simulator.cores}, and a job has {self._cores * self._keys.nodes}. "
                "Raise cluster.options.cores, or spread an MPI run over more nodes with cluster.nodes."
            )
        self.slots = 1 if self._keys.nodes > 1 else self._cores // simulator.cores
        self.options = dict(self._keys.options)
        self.walltime = self._ask_for_time()
        self._ask_for_nodes()
        self._ask_for_gpus()
        self._set_up_worker()

    def _option(self, name: str) -> Any:
        """From the study, or else from the user's Dask configuration."""
        given = self._keys.options.get(name)
        return dask.config.get(f"jobqueue.{self._config_name}.{name}", None) if given is None else given

    def _add(self, name: str, *words: str) -> None:
        """Put ours before the user's, since the later of two directives wins."""
        self.options[name] = [*words, *(self.options.get(name) or self._option(name) or [])]

    def _mentions(self, pattern: str) -> bool:
        own = (self._option(name) for name in ("job_extra_directives", "resource_spec", "job_script_prologue"))
        return bool(re.search(pattern, " ".join(map(str, own)), re.IGNORECASE))

    def _ask_for_time(self) -> float | None:
        stated = self._keys.walltime
        if self.queue in ("htcondor", "local"):
            return stated
        text = f"{stated:.0f} s" if stated and "walltime" not in self.options else str(self._option("walltime"))
        if text.lower() in (*UNLIMITED, "none", "0"):
            return stated
        seconds = _native_seconds(self.queue, text)
        if seconds is None:
            try:
                seconds = to_seconds(text)
            except ValueError as error:
                raise self._file.fault(f"cluster.options.walltime: {error}") from None
            hours, minutes = divmod(math.ceil(seconds / 60), 60)
            self.options["walltime"] = f"{hours:02}:{minutes:02}" + ("" if self.queue == "lsf" else ":00")
        return min(seconds, stated or seconds)

    def _ask_for_nodes(self) -> None:
        nodes, cores = self._keys.nodes, self._cores
        if self.queue == "pbs" and not self._option("resource_spec"):
            # Without mpiprocs, the job's node file lists each node once, and MPI sees one slot on it.
            megabytes = math.ceil(parse_bytes(self._option("memory")) / 2**20)
            self.options["resource_spec"] = f"select={nodes}:ncpus={cores}:mpiprocs={cores}:mem={megabytes}mb"
        if self.queue == "sge":
            # A queue's own shell, often csh, would otherwise take the place of the script's first line.
            shell = re.sub(r"^#! *(/usr/bin/env +)?", "", self._option("shebang")).split()[0]
            self._add("job_extra_directives", f"-S {Path('/bin', shell)}")
        if nodes == 1 or self.queue == "pbs":
            return
        if self.queue == "slurm":
            self._add("job_directives_skip", "-n 1", "--cpus-per-task")
            self._add("job_extra_directives", f"--nodes={nodes}", f"--ntasks-per-node={cores}")
        elif self.queue == "lsf":
            self.options.setdefault("ncpus", nodes * cores)
            self._add("job_directives_skip", "span[hosts=1]")
            self._add("job_extra_directives", f'-R "span[ptile={cores}]"')
        elif self.queue != "sge" or not self._mentions("-pe "):
            mend = f"Add your site's parallel environment to job_extra_directives, such as '-pe mpi {nodes * cores}'."
            raise self._file.fault(
                f"cluster.nodes: a job of several nodes cannot be asked of {self.queue} in a general way. "
                + (mend if self.queue == "sge" else "Remove nodes.")
            )

    def _ask_for_gpus(self) -> None:
        """Sites name GPUs in many ways, so a request of the user's own stands alone."""
        each_node = self.slots * self._simulator.gpus
        if not each_node or self._mentions(r"gpu|-G\b|VISIBLE_DEVICES"):
            return
        if self.queue == "slurm":
            self._add("job_extra_directives", f"--gres=gpu:{each_node}")
        elif self.queue == "lsf":
            self._add("job_extra_directives", f'-gpu "num={each_node}"')
        elif self.queue == "pbs" and not self._option("resource_spec"):
            self.options["resource_spec"] += f":ngpus={each_node}"
        elif self.queue == "htcondor":
            self.options["job_extra_directives"] = {"request_gpus": each_node} | (
                self._option("job_extra_directives") or {}
            )

    def _set_up_worker(self) -> None:
        # Nodes see the home folder even where they do not see the results, whose path may also hold spaces.
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        private = state / "shoalmap" / digest(str(self._file.results))
        private.mkdir(mode=0o700, parents=True, exist_ok=True)
        logs, link = Path(self._option("log_directory") or private).absolute(), self._file.results / "jobs"
        if link.is_symlink():
            link.unlink()
        if not link.exists():
            link.symlink_to(logs)
        no_pages = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        self.options = (
            {"security": True, "job_name": "shoalmap", "worker_command": "shoalmap.flows.dask.queue_worker"}
            | self.options
            | {
                "shared_temp_directory": self._option("shared_temp_directory") or str(private),
                "log_directory": str(logs),
                "scheduler_options": no_pages | (self._option("scheduler_options") or {}),
                # A worker only waits for simulations, so one process serves all the cores of its job.
                "processes": 1,
                "n_workers": 0,
                "silence_logs": False,
            }
        )
        threads = str(self.slots * self._simulator.cores)
        plain = "--no-nanny", "--memory-limit", "0", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        self._add("worker_extra_args", "--nthreads", threads, *plain)


def _native_seconds(queue: str, text: str) -> float | None:
    """Seconds in a walltime that is written in the queue's own way. 1:30 is 90 minutes to LSF, else 90 s."""
    if queue == "slurm":
        return slurm_seconds(text)
    form, unit = (r"((?:\d+:)?\d+)(?:/\S+)?", 60) if queue == "lsf" else (r"((?:\d*:){0,2}\d+)(?:\.\d+)?", 1)
    if match := re.fullmatch(form, text):
        return float(sum(int(part or 0) * unit * 60**at for at, part in enumerate(reversed(match[1].split(":")))))
    return None
