"""A real Prefect server on loopback, as a user would start one, with its telemetry off."""

import os
import subprocess
import sys

import httpx

from benchmarks.tally import free_port, wait_until
from shoalmap.flows.prefect import NO_TELEMETRY


class PrefectServer:
    def __init__(self, home):
        port = free_port()
        self.api = f"http://127.0.0.1:{port}/api"
        self.env = NO_TELEMETRY | {"PREFECT_API_URL": self.api}
        self._home, self._port = home, port

    def start(self):
        command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(self._port)]
        env = (
            os.environ
            | NO_TELEMETRY
            | {"PREFECT_HOME": str(self._home), "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "5"}
        )
        with (self._home / "log").open("a") as log:
            self.process = subprocess.Popen(command, env=env, stdout=log, stderr=log, start_new_session=True)
        wait_until(self._answers, 300)

    def kill(self):
        os.killpg(self.process.pid, 9)
        self.process.wait()

    def post(self, path, **body):
        return httpx.post(f"{self.api}/{path}", json=body, timeout=60, trust_env=False).raise_for_status().json()

    def flow_runs(self, name=None, deployment=None):
        """Those that have started, in order."""
        where = (
            {"deployments": {"name": {"any_": [deployment]}}}
            if deployment
            else {"flow_runs": {"name": {"any_": [name]}}}
        )
        runs = self.post("flow_runs/filter", **where)
        return sorted((run for run in runs if run["start_time"]), key=lambda run: run["start_time"])

    def within(self, flow_run, what):
        return self.post(f"{what}/filter", flow_runs={"id": {"any_": [flow_run["id"]]}})

    def _answers(self):
        try:
            return httpx.get(f"{self.api}/health", trust_env=False).is_success
        except httpx.TransportError:
            return False
