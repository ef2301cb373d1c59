"""Show a study in Prefect: a flow run, a task run for each round and each attempt, and artifacts.

The states are set through Prefect's API, from a queue. Its engine would end the flow when the server goes away,
and would cost several times the CPU for each task.
"""

import base64
import json
import re
import socket
import textwrap
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.context import FlowRunContext
from prefect.settings import get_current_settings

from shoalmap.flows.loop.observer import Observer, Progress
from shoalmap.flows.loop.stopping import Stop
from shoalmap.flows.prefect.server import own_server
from shoalmap.flows.prefect.update_queue import UpdateQueue
from shoalmap.flows.versions.fingerprint import digest
from shoalmap.study.ledger.outcome import Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.loading import StudyFile

FLOW_NAME = "shoalmap"
# A crash is a finding, so its task has done its job.
_ENDINGS = {
    Status.OK: ("COMPLETED", "Completed"),
    Status.CRASHED: ("COMPLETED", "SimulatorCrashed"),
    Status.LOST: ("CRASHED", "Lost"),
    Status.ERROR: ("FAILED", "Failed"),
}


def _state(kind: str, name: str = "", message: str = "") -> dict[str, str]:
    return {"type": kind, "name": name or kind.title(), "message": message}


class Tracker(Observer):
    """Sends plain requests: the client's own methods for artifacts can start a second server, with no password."""

    def __init__(
        self, client: SyncPrefectClient, file: StudyFile, flow_run: str | None, stop: Stop, say: Callable[[str], None]
    ) -> None:
        """`flow_run` is the one that is calling, if any. Prefect's engine then sets its state."""
        self._client, self._name, self._flow_run, self._stop = client, file.study.name, flow_run, stop
        self._tag = f"study-{digest([socket.gethostname(), str(file.results)])}"
        self._owns_flow_run = flow_run is None
        # Titles repeat when one flow run carries several studies.
        self._token = uuid.uuid4().hex
        self._task_runs: dict[str, str] = {}
        self._open: set[str] = set()
        self._rounds: dict[int, set[int]] = {}
        self._progress: Progress | None = None
        self._progress_shown: int | None = None
        self._progress_artifact: str | None = None
        self.updates = UpdateQueue(self._poll, 3.0, say)
        if self._owns_flow_run:
            self.updates.send(self._create_flow_run)

    def round_chosen(self, number: int, records: list[Record]) -> None:
        self._rounds[number] = {record.id for record in records}
        self._begin("round", f"round {number}", f"{len(records)} runs")

    def attempt_started(self, record: Record) -> None:
        self._begin("simulate", _title(record), ", ".join(f"{name}={value}" for name, value in record.point.items()))

    def attempt_ended(self, record: Record) -> None:
        outcome = record.outcome
        outputs = ", ".join(f"{name}={value:.6g}" for name, value in outcome.outputs.items())
        self.attempt_started(record)  # It may have started under an earlier driver.
        self._end(_title(record), _state(*_ENDINGS[outcome.status], outcome.cause or outputs))
        if outcome.is_result and (left := self._rounds.get(record.round or 0)):
            left.discard(record.id)
            if not left:
                self._end(f"round {record.round}", _state("COMPLETED"))

    def progressed(self, progress: Progress) -> None:
        self._progress = progress

    def publish(self, crashes: dict[str, int], summary: str, map_png: bytes | None) -> None:
        rows = [{"cause": _as_text(cause), "runs": count} for cause, count in (crashes or {"none": 0}).items()]
        artifacts = [
            ("crashes", "table", json.dumps(rows), "Crashes by cause"),
            ("summary", "markdown", textwrap.indent(summary, "    "), "Summary"),
        ]
        if map_png:
            artifacts.append(("map", "image", f"data:image/png;base64,{base64.b64encode(map_png).decode()}", "The map"))
        for artifact in artifacts:
            self.updates.send(partial(self._create_artifact, *artifact))

    def finish(self, kind: str, message: str) -> None:
        for title in sorted(self._open):
            self._end(title, _state("CANCELLED", "Unfinished", "The next run of the study takes it up."))
        self.updates.send(self._show_progress)
        if self._owns_flow_run:
            state = _state(kind, message=message)
            self.updates.send(lambda: self._post(f"/flow_runs/{self._flow_run}/set_state", state=state, force=True))

    def _post(self, path: Any, **body: Any) -> Any:
        """The id of what was made, if anything was."""
        return self._client.request("POST", path, json=body).json().get("id")

    def _create_flow_run(self) -> None:
        flow = self._post("/flows/", name=FLOW_NAME)
        fields = {"name": self._name, "tags": [self._tag], "state": _state("RUNNING"), "idempotency_key": self._token}
        self._flow_run = self._post("/flow_runs/", flow_id=flow, **fields)
        # We hold the study's lock, so any other flow run of it that still shows as running was killed.
        where = {"tags": {"all_": [self._tag]}, "state": {"type": {"any_": ["RUNNING"]}}}
        for other in self._client.request("POST", "/flow_runs/filter", json={"flow_runs": where}).json():
            if other["id"] != self._flow_run:
                killed = _state("CRASHED", message="Its driver was killed. A later run took the study up.")
                self._post(f"/flow_runs/{other['id']}/set_state", state=killed, force=True)

    def _begin(self, kind: str, title: str, message: str) -> None:
        def create() -> None:
            self._task_runs[title] = self._post(
                "/task_runs/",
                name=title,
                flow_run_id=self._flow_run,
                task_key=f"shoalmap-{kind}",
                dynamic_key=f"{self._token} {title}",
                state=_state("RUNNING", message=message),
            )

        if title not in self._open:
            self._open.add(title)
            self.updates.send(create)

    def _end(self, title: str, state: dict[str, str]) -> None:
        self._open.discard(title)
        self.updates.send(lambda: self._post(f"/task_runs/{self._task_runs[title]}/set_state", state=state, force=True))

    def _create_artifact(self, name: str, kind: str, data: Any, description: str) -> Any:
        key = "-".join([*re.findall("[a-z0-9]+", self._name.lower()), name])
        return self._post(
            "/artifacts/", key=key, type=kind, data=data, description=description, flow_run_id=self._flow_run
        )

    def _poll(self) -> None:
        if self._flow_run:
            if is_cancelled(self._client, self._flow_run):
                self._stop.now()
            self._show_progress()

    def _show_progress(self) -> None:
        progress = self._progress
        if progress and progress.finished != self._progress_shown:
            percent = min(100.0, 100 * progress.finished / progress.budget)
            text = f"{progress.finished} of {progress.budget} runs, of which {progress.crashed} crashed"
            if self._progress_artifact:
                update, which = {"data": percent, "description": text}, {"id": self._progress_artifact}
                self._client.request("PATCH", "/artifacts/{id}", json=update, path_params=which)
            else:
                self._progress_artifact = self._create_artifact("progress", "progress", percent, text)
            self._progress_shown = progress.finished


def is_cancelled(client: SyncPrefectClient, flow_run: str) -> bool:
    state = client.read_flow_run(uuid.UUID(flow_run)).state
    return bool(state and (state.is_cancelling() or state.is_cancelled()))


def _title(record: Record) -> str:
    return record.title + (f", attempt {record.attempt}" if record.attempt > 1 else "")


def _as_text(text: str) -> str:
    """Some of Prefect's pages show a table's cells as Markdown, where only a code span stays as it is."""
    return "`" + text.replace("`", "'") + "`" if re.search(r"[][<>*_`&\\~]|://|^\W", text) else text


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
        flow_run = str(context.flow_run.id) if context and context.flow_run else None
        tracker = Tracker(client, file, flow_run, stop, say)
        ending = "COMPLETED", ""
        try:
            yield tracker
        except BaseException as error:
            ending = ("FAILED" if isinstance(error, Exception) else "CANCELLED"), str(error)
            raise
        finally:
            tracker.finish(*ending)
            # A server of our own may still be starting. That is worth a wait only if there is a study to show.
            worth_a_wait = ending[0] == "COMPLETED"
            told = tracker.updates.close(
                patience=8.0,
                first_patience=8.0 if server is None else 180.0 * worth_a_wait,
                give_up=lambda: stop.overdue or bool(server and server.process.poll() is not None),
            )
            if worth_a_wait and not told:
                say("Prefect's record of this run is incomplete. The study's own is whole.")
