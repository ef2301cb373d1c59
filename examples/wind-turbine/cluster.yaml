# The low-clearance variant of study.yaml at full length: 10-minute records and 20 wind fields a point, on SLURM.
# A run takes a few minutes of one core. This folder must be on a file system that the nodes share.
#
#   sh install.sh && shoalmap run cluster.yaml
name: wind-turbine-low-clearance-10-min

inputs:
  wind_speed: {low: 4, high: 25, unit: m/s}
  turbulence: {low: 2.5, high: 40, unit: "%"}
  yaw: {low: -30, high: 30, unit: deg}

simulator:
  adapter: openfast
  timeout: 45 min
  options:
    model: tools/rosco/Examples/Test_Cases/NREL-5MW/NREL-5MW.fst
    wind: tools/rosco/Examples/Test_Cases/Wind/90m_12mps_twr.inp
    programs: tools/openfast/bin
    set:
      DLL_FileName: tools/rosco/rosco/lib/libdiscon.so
      # The low clearance. Remove both for the reference turbine.
      ShftTilt: -1.5
      PreCone: 0
      # The time step and the 31 x 31 wind grid are the deck's own.
      TMax: 660
      OpenFAST.DT_Out: 0.025
      LoggingLevel: 0
    transient: 60 s
    outputs:
      tower_del: {statistic: del, channel: TwrBsMyt, slope: 4}   # kN m, at 1 Hz
      # An illustrative S-N curve: 2 million cycles at a range of 50,000 kN m.
      tower_damage: {statistic: damage, channel: TwrBsMyt, slope: 4, constant: 1.25e25}
      tip_deflection: {statistic: max, channel: OoPDefl1}        # m
      clearance: {statistic: clearance, transient: 0}            # m. A strike ends a run during the transient too.
    drop: [wind]

replicates: 20
min_success: 0.9
budget: 2000

cluster:
  class: dask_jobqueue.SLURMCluster   # needs shoalmap[hpc]
  workers: 100
  options: {cores: 1, memory: 2GB, walltime: "04:00:00"}   # add your queue and account
