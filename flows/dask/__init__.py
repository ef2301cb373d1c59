"""Dask: pools of workers, queues, and sending runs to them."""
