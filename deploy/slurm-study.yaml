# A study whose runs are SLURM jobs. Put your own inputs, simulator and limits in place of the beam's.
# `shoalmap check slurm-study.yaml --cluster` tries one run through the queue.
name: beam on slurm
inputs:
  breadth: {low: 0.01, high: 0.05, unit: m}
  height: {low: 0.02, high: 0.25, unit: m}
simulator:
  python: shoalmap.examples.beam.beam:beam
  cores: 1        # for each run
  # gpus: 1       # for each run
  timeout: 20 min
limits:
  area: {max: 0.0025}
  deflection: {max: 0.005}
budget: 24
dispatch: continuous
cluster:
  class: dask_jobqueue.SLURMCluster
  workers: 4      # runs at once
  # nodes: 2      # for each job, if one MPI run must span several
  options:
    cores: 2      # for each job, so two jobs here
    memory: 2 GB
    walltime: "01:00:00"
    # queue: compute
    # account: my-project
    # interface: ib0
    # job_script_prologue: [module load my-solver]
