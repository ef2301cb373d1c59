import pytest

from benchmarks.prefect_server import PrefectServer
from benchmarks.slurm import PROGRAMS, slurm_cluster


@pytest.fixture(scope="module")
def prefect_server(tmp_path_factory):
    server = PrefectServer(tmp_path_factory.mktemp("server"))
    server.start()
    yield server
    server.kill()


@pytest.fixture(scope="module")
def slurm(needs):
    needs(*PROGRAMS, root=True)
    with slurm_cluster() as cluster:
        yield cluster


@pytest.fixture
def on_slurm(tally_study, slurm):
    def make(seconds="0", simulator=None, workers=2, options=None, cluster=None, **keys):
        options = {"cores": 1, "memory": "1 GB", "walltime": "00:30:00"} | (options or {})
        queue = {"class": "dask_jobqueue.SLURMCluster", "workers": workers, "options": options, "retry_delay": 0.05}
        study = tally_study(seconds, simulator, cluster=queue | (cluster or {}), **keys)
        study.env |= slurm.env
        return study

    yield make
    slurm.clear()
