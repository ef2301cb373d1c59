"""Which source of workers a study's `cluster` section means."""

import re
from collections.abc import Callable

from shoalmap.flows.dask.class_pool import ClassPool
from shoalmap.flows.dask.local_pool import LocalPool
from shoalmap.flows.dask.pool import Pool
from shoalmap.flows.dask.queue_pool import QueuePool
from shoalmap.study.errors import StudyError
from shoalmap.study.importing import import_object
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.spec.simulator import SimulatorKeys


def pool_for(file: StudyFile, simulator: SimulatorKeys, say: Callable[[str], None]) -> Pool:
    keys = file.study.cluster
    if keys.cluster_class is None:
        return (Pool if keys.address else LocalPool)(file, simulator, say)
    try:
        cluster_class = import_object(":".join(re.split(r"[.:](?=\w+$)", keys.cluster_class)), "cluster.class")
    except ValueError as error:
        mend = "Queues need the hpc extra: pip install '.[hpc]'." if "dask_jobqueue" in str(error) else ""
        why = error if isinstance(error, StudyError) else "cluster.class: write it as package.Class."
        raise file.fault(f"{why} {mend}") from None
    is_queue = hasattr(cluster_class, "job_cls")
    if keys.nodes > 1 and not is_queue:
        raise file.fault(f"cluster.nodes: {keys.cluster_class} is not a queue of dask-jobqueue. Remove nodes.")
    return (QueuePool if is_queue else ClassPool)(file, simulator, say, cluster_class)
