"""Scheduled Prefect deployments."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import httpx
from prefect import Flow
from prefect.deployments.runner import EntrypointType
from prefect.schedules import Cron, Interval, Schedule
from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, get_current_settings, temporary_settings

from shoalmap.flows.prefect.server import Server, own_server
from shoalmap.study.errors import StudyError
from shoalmap.study.spec.loading import StudyFile


def schedule_for(cron: str | None, seconds: float | None, timezone: str | None) -> Schedule:
    try:
        return Cron(cron, timezone=timezone) if cron else Interval(seconds or 0, timezone=timezone)
    except (ValueError, KeyError) as error:
        raise StudyError(f"the schedule is wrong: {error} Write, for example, --cron '0 22 * * *'.") from None


def serve(
    flow: Flow[..., Any], file: StudyFile, schedule: Schedule, parameters: dict[str, Any], say: Callable[[str], None]
) -> None:
    """Run `flow` on `schedule` until stopped, one run at a time."""
    with ExitStack() as resources:
        if not get_current_settings().api.url:
            file.results.mkdir(parents=True, exist_ok=True)
            server = resources.enter_context(own_server(file.results / "prefect-server.log", scheduling=True))
            _wait_for(server, file)
            settings: dict[Any, str] = {PREFECT_API_URL: server.api_url, PREFECT_API_AUTH_STRING: server.password}
            resources.enter_context(temporary_settings(settings))
            secret = file.results / "prefect-password"
            secret.unlink(missing_ok=True)
            with open(secret, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as private:
                private.write(server.password)
            resources.callback(secret.unlink)
            say(f"No Prefect server is configured, so one runs at {server.url}. Its password is in {secret}.")
        say(f"Serving {flow.name}/{_deployment_name(file)}. Press Ctrl-C to stop.")
        try:
            flow.serve(
                name=_deployment_name(file),
                schedules=[schedule],
                parameters=parameters,
                # A limit held by the server would need a lease, and an outage that lets it lapse ends the flow run.
                limit=1,
                entrypoint_type=EntrypointType.MODULE_PATH,
                print_starting_message=False,
            )
        except (httpx.HTTPError, RuntimeError) as error:
            raise StudyError(
                f"Prefect at {get_current_settings().api.url} cannot take the deployment: {error}"
            ) from None


def _deployment_name(file: StudyFile) -> str:
    """Prefect refuses some characters, and takes what follows a dot for a file's ending."""
    return "".join(letter if letter.isalnum() or letter in " _" else "-" for letter in file.study.name)


def _wait_for(server: Server, file: StudyFile) -> None:
    while server.process.poll() is None:
        try:
            httpx.get(f"{server.api_url}/health", timeout=5, trust_env=False).raise_for_status()
            return
        except httpx.HTTPError:
            time.sleep(0.2)
    raise StudyError(f"the Prefect server did not start. Its log is {file.results / 'prefect-server.log'}.")
