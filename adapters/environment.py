"""The environment variables of a run: what it must not inherit, and what lets several MPI runs share a node."""

import re
from collections.abc import Mapping

# Dask's nanny tunes its worker with these. The first can double the CPU time of a program that allocates much.
_DASK_TUNING = {"MALLOC_TRIM_THRESHOLD_": "65536", "PYTHONHASHSEED": "6640"}
_DASK_OWN = ("DASK_INTERNAL_INHERIT_CONFIG", "DASK_PARENT")
# These describe the whole job, or the step that the driver runs in. Launchers would take them for the run's own.
_OF_THE_JOB = re.compile(
    r"SLURM_(MEM_PER_|CPUS_PER_TASK|TRES_PER_TASK|CPU_BIND|STEP|SRUN_COMM|PMIX_MAPPING)|SRUN_CPUS_PER_TASK"
    r"|PMIX?_(?!MCA_)"
)
# A job is one task of many cores, which a launcher would count as one slot, give to one run at a time, or pin every
# run to in the same way. They are set for every run, since a script may hide its launcher.
_SHARING_A_NODE = {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "I_MPI_PIN": "0",
}
_SHARING_A_SLURM_JOB = {"SLURM_OVERLAP": "1", "SLURM_CPU_BIND": "none"}


def for_runs(inherited: Mapping[str, str]) -> dict[str, str]:
    """The process that starts runs must be given this from its own start, since the C library reads it only then."""
    kept = {
        name: value
        for name, value in inherited.items()
        if _DASK_TUNING.get(name) != value and name not in _DASK_OWN and not _OF_THE_JOB.match(name)
    }
    return _SHARING_A_NODE | (_SHARING_A_SLURM_JOB if "SLURM_JOB_ID" in kept else {}) | kept
