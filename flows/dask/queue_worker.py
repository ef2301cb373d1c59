"""What a queue job runs: Dask's worker, and then a wait for the simulations that it started.

A worker ends when its driver is killed. If the job ended with it, the queue would kill those simulations.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress

from shoalmap.adapters.processes import adopt_orphans
from shoalmap.flows.dask.on_worker import JOB_STARTED

if __name__ == "__main__":
    adopt_orphans()
    os.environ[JOB_STARTED] = str(time.time())
    subprocess.Popen([sys.executable, "-P", "-m", "distributed.cli.dask_worker", *sys.argv[1:]])
    with suppress(ChildProcessError):
        while True:
            os.wait()
