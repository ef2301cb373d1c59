"""Prefect: the flow, its tasks, tracking and the private server."""

import os

NO_TELEMETRY = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}

# Prefect reports usage from its import onward, so this comes before any module here. What the user has set stands.
for _name, _value in NO_TELEMETRY.items():
    os.environ.setdefault(_name, _value)
