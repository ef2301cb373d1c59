"""What a queue job runs: Dask's worker, and then a wait for the simulations that it started.

A worker ends when its driver is killed. If the job ended with it, the queue would kill those simulations.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

from shoalmap.adapters.processes import OUTSIDE_SIGNALS, adopt_orphans, descendants
from shoalmap.adapters.supervision.job_watch import JOB_PROCESS

# Dask's own clean-up at exit can hang, and the job would then never end.
_WORKER = "import os\nfrom distributed.cli.dask_worker import main\ntry: main()\nexcept SystemExit: os._exit(0)"


def _work() -> None:
    adopt_orphans()
    os.environ[JOB_PROCESS] = str(os.getpid())
    worker = subprocess.Popen([sys.executable, "-P", "-c", _WORKER, *sys.argv[1:]])

    def end_job(*_: object) -> None:
        """Some queues signal only this process, and some lose track of the others if it ends first."""
        worker.kill()
        for process in descendants():
            with suppress(psutil.Error):
                process.terminate()

    for number in OUTSIDE_SIGNALS:
        signal.signal(number, end_job)
    with suppress(ChildProcessError):
        while True:
            os.wait()


if __name__ == "__main__":
    _work()
