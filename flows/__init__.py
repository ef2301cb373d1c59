"""The study loop, Dask dispatch and Prefect flows."""
