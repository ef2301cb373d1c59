"""Workers from any Dask cluster class: as many as the work needs."""

import inspect
import math
import time
from annotationlib import Format
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Client, SpecCluster

from shoalmap.flows.dask.pool import Pool
from shoalmap.flows.dask.workers import Worker
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.spec.simulator import SimulatorKeys

_KEEP_IDLE_SECONDS = 60.0
_RESCALE_SECONDS = 20.0


class ClassPool(Pool):
    starts_workers = True

    def __init__(
        self, file: StudyFile, simulator: SimulatorKeys, say: Callable[[str], None], cluster_class: Any
    ) -> None:
        super().__init__(file, simulator, say)
        self.limit = self.limit or file.study.batch_size * file.study.replicates
        self._class = cluster_class
        keywords = inspect.signature(cluster_class, annotation_format=Format.FORWARDREF).parameters
        secure = {"security": True} if "security" in keywords else {}
        self._options = secure | self._keys.options
        self._slots_each = 1
        self._demands: deque[tuple[float, int]] = deque()
        self._target, self._scaled = 0, 0.0

    @contextmanager
    def _started(self) -> Iterator[None]:
        try:
            self._cluster = self._class(**self._options)
        except Exception as error:
            raise self._file.fault(f"cluster.options: {self._keys.cluster_class} refused them: {error}") from None
        try:
            yield
        finally:
            self._cluster.close()

    def connect(self, seconds: float = 10) -> Client:
        return Client(self._cluster, timeout=seconds, set_as_default=False)

    def provide(self, demand: int, workers: list[Worker]) -> None:
        target = self._workers_for(demand, workers)
        if isinstance(self._cluster, SpecCluster):
            if not self._cluster.new_spec:
                return  # Its workers are a fixed list, as with SSHCluster.
            self._retire([worker for worker in workers if worker.is_spent and not worker.runs])
        # Scaling again replaces dead workers. The class picks those to end, so it shrinks only while all are idle.
        short = len(workers) < target and time.monotonic() > self._scaled + _RESCALE_SECONDS
        idle = not any(worker.runs for worker in workers)
        if target > self._target or (target == self._target and short) or (target < self._target and idle):
            self._cluster.scale(target)
            self._target, self._scaled = target, time.monotonic()

    def _retire(self, workers: list[Worker]) -> None:
        for worker in workers:
            worker.retired, self._scaled = True, 0.0
            names = [name for name in self._cluster.worker_spec if str(name) == worker.name]
            self._cluster.sync(self._cluster.scale_down, names)

    def _workers_for(self, demand: int, workers: list[Worker]) -> int:
        """Enough for the largest demand of late, so that workers are not given up between two rounds."""
        if workers:
            self._slots_each = workers[0].slots
        now, demand = time.monotonic(), min(demand, self.limit or demand)
        while self._demands and self._demands[-1][1] <= demand:
            self._demands.pop()
        self._demands.append((now, demand))
        while self._demands[0][0] < now - _KEEP_IDLE_SECONDS:
            self._demands.popleft()
        return math.ceil(self._demands[0][1] / self._slots_each)
