"""Prefect: the flow, its tasks, tracking and the private server."""
