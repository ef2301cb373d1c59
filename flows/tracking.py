"""Show a study in Prefect: a flow run, a task run for each round and each attempt, and artifacts.

The states are set through Prefect's API, from a queue. Its engine would end the flow when the server goes away,
and would cost several times the CPU for each task.
"""

import base64
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from shoalmap.flows.server import forbid_telemetry, own_server

forbid_telemetry()

# ruff: noqa: E402
from prefect import Flow, Task
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.objects import State, StateType
from prefect.context import FlowRunContext
from prefect.settings import get_current_settings

from shoalmap.flows.courier import Courier
from shoalmap.flows.observer import Observer, Progress
from shoalmap.flows.stopping import Stop
from shoalmap.study.loading import StudyFile
from shoalmap.study.outcome import Status
from shoalmap.study.record import Record

FLOW_NAME = "shoalmap"
# A crash is a finding, so its task has done its job.
_ENDINGS = {
    Status.OK: (StateType.COMPLETED, "Completed"),
    Status.CRASHED: (StateType.COMPLETED, "SimulatorCrashed"),
    Status.LOST: (StateType.CRASHED, "Lost"),
    Status.ERROR: (StateType.FAILED, "Failed"),
}


def _state(kind: StateType, name: str = "", message: str | None = None) -> State[Any]:
    return State(type=kind, name=name or kind.value.title(), message=message)


class Tracker(Observer):
    def __init__(
        self, client: SyncPrefectClient, name: str, flow_run: uuid.UUID | None, stop: Stop, say: Callable[[str], None]
    ) -> None:
        """`flow_run` is the one that is calling, if any. Its state is then its own engine's business."""
        self._client, self._name, self._flow_run, self._stop = client, name, flow_run, stop
        self._owns_flow_run = flow_run is None
        self._kinds = {kind: Task(lambda: None, name=kind) for kind in ("round", "simulate")}
        for kind, task in self._kinds.items():
            task.task_key = f"shoalmap-{kind}"
        self._task_runs: dict[str, uuid.UUID] = {}
        self._open: set[str] = set()
        self._rounds: dict[int, set[int]] = {}
        self._progress: Progress | None = None
        self._progress_shown: int | None = None
        self._progress_artifact: str | None = None
        self.courier = Courier(self._keep_in_touch, 3.0, say)
        if self._owns_flow_run:
            self.courier.send(partial(self._create_flow_run, _state(StateType.RUNNING)))

    def round_chosen(self, number: int, records: list[Record]) -> None:
        self._rounds[number] = {record.id for record in records}
        self._begin("round", f"round {number}", _state(StateType.RUNNING))

    def attempt_started(self, record: Record) -> None:
        inputs = ", ".join(f"{name}={value}" for name, value in record.point.items())
        self._begin("simulate", _title(record), _state(StateType.RUNNING, message=inputs))

    def attempt_ended(self, record: Record) -> None:
        outcome = record.outcome
        outputs = ", ".join(f"{name}={value:.6g}" for name, value in outcome.outputs.items())
        self._begin("simulate", _title(record), _state(StateType.RUNNING))
        self._end(_title(record), _state(*_ENDINGS[outcome.status], outcome.cause or outputs))
        if outcome.is_result and (left := self._rounds.get(record.round or 0)):
            left.discard(record.id)
            if not left:
                self._end(f"round {record.round}", _state(StateType.COMPLETED))

    def progressed(self, progress: Progress) -> None:
        self._progress = progress

    def publish(self, crashes: dict[str, int], summary: str, map_png: bytes | None) -> None:
        rows = [{"cause": _as_text(cause), "runs": count} for cause, count in crashes.items()]
        self._artifact("crashes", "table", rows or [{"cause": "none", "runs": 0}], "Crashes by cause")
        self._artifact("summary", "markdown", "\n".join(f"    {line}" for line in summary.splitlines()), "Summary")
        if map_png:
            self._artifact("map", "image", f"data:image/png;base64,{base64.b64encode(map_png).decode()}", "The map")

    def finish(self, kind: StateType, message: str) -> None:
        for title in sorted(self._open):
            self._end(title, _state(StateType.CANCELLED, "Unfinished", "The next run of the study takes it up."))
        self.courier.send(self._show_progress)
        if self._owns_flow_run:
            state = _state(kind, message=message)
            self.courier.send(lambda: self._client.set_flow_run_state(self._flow_run, state, force=True))  # type: ignore[arg-type]

    def _create_flow_run(self, state: State[Any]) -> None:
        self._flow_run = self._client.create_flow_run(Flow(lambda: None, name=FLOW_NAME), self._name, state=state).id

    def _begin(self, kind: str, title: str, state: State[Any]) -> None:
        def create() -> None:
            self._task_runs[title] = self._client.create_task_run(
                self._kinds[kind], self._flow_run, title, name=title, state=state
            ).id

        if title not in self._open:
            self._open.add(title)
            self.courier.send(create)

    def _end(self, title: str, state: State[Any]) -> None:
        self._open.discard(title)
        self.courier.send(lambda: self._client.set_task_run_state(self._task_runs[title], state, force=True))

    def _artifact(self, name: str, kind: str, data: Any, description: str) -> None:
        self.courier.send(lambda: self._create_artifact(name, kind, data, description))

    def _create_artifact(self, name: str, kind: str, data: Any, description: str) -> str:
        key = "-".join([*re.findall("[a-z0-9]+", self._name.lower()), name])
        artifact = {"key": key, "type": kind, "data": data, "description": description}
        # The client's own methods for artifacts also emit an event, which starts a server with no password.
        return str(
            self._client.request("POST", "/artifacts/", json={**artifact, "flow_run_id": str(self._flow_run)}).json()[
                "id"
            ]
        )

    def _keep_in_touch(self) -> None:
        if self._flow_run:
            state = self._client.read_flow_run(self._flow_run).state
            if state and state.type in (StateType.CANCELLING, StateType.CANCELLED):
                self._stop.now()
            self._show_progress()

    def _show_progress(self) -> None:
        progress = self._progress
        if progress and progress.finished != self._progress_shown:
            percent = min(100.0, 100 * progress.finished / progress.budget)
            text = f"{progress.finished} of {progress.budget} runs, of which {progress.crashed} crashed"
            if self._progress_artifact:
                update = {"data": percent, "description": text}
                self._client.request(
                    "PATCH", "/artifacts/{id}", json=update, path_params={"id": self._progress_artifact}
                )
            else:
                self._progress_artifact = self._create_artifact("progress", "progress", percent, text)
            self._progress_shown = progress.finished


def _title(record: Record) -> str:
    return f"run {record.id}" + (f", attempt {record.attempt}" if record.attempt > 1 else "")


def _as_text(text: str) -> str:
    """Prefect shows a table's cells as Markdown, where only a code span stays as it is."""
    return "`" + text.replace("`", "'") + "`"


@contextmanager
def tracked(file: StudyFile, stop: Stop, say: Callable[[str], None]) -> Iterator[Tracker]:
    """Track in the calling flow run, or else on the configured server, or else on one of our own."""
    context = FlowRunContext.get()
    with ExitStack() as resources:
        server = None
        if context or get_current_settings().api.url:
            client = get_client(sync_client=True)
        else:
            server = resources.enter_context(own_server(file.results / "prefect-server.log", scheduling=False))
            local = {"timeout": 180, "trust_env": False}
            client = SyncPrefectClient(server.api_url, auth_string=server.password, httpx_settings=local)
        flow_run = context.flow_run.id if context and context.flow_run else None
        tracker = Tracker(client, file.study.name, flow_run, stop, say)
        ending = StateType.COMPLETED, ""
        try:
            yield tracker
        except BaseException as error:
            ending = (StateType.FAILED if isinstance(error, Exception) else StateType.CANCELLED), str(error)
            raise
        finally:
            tracker.finish(*ending)
            told = tracker.courier.close(
                patience=8.0,
                first_patience=180.0 if server and ending[0] is StateType.COMPLETED else 8.0,
                give_up=lambda: stop.overdue or bool(server and server.process.poll() is not None),
            )
            if not told and not stop.gently:
                say("Prefect's record of this run is incomplete. The study's own is whole.")
