# Where do the blades hit the tower, and what fatigue does its base take elsewhere?
# The turbine is a low-clearance variant of the NREL 5 MW, not the reference turbine.
# Its 40 s records take about 2 s each. They are for demonstration, not for design.
#
#   sh install.sh && shoalmap run study.yaml
name: wind-turbine-low-clearance

inputs:
  wind_speed: {low: 4, high: 25, unit: m/s}
  turbulence: {low: 2.5, high: 40, unit: "%"}
  yaw: {low: -30, high: 30, unit: deg}

simulator:
  adapter: openfast
  timeout: 5 min
  options:
    model: tools/rosco/Examples/Test_Cases/NREL-5MW/NREL-5MW.fst
    wind: tools/rosco/Examples/Test_Cases/Wind/90m_12mps_twr.inp
    programs: tools/openfast/bin
    set:
      DLL_FileName: tools/rosco/rosco/lib/libdiscon.so
      # The low clearance. The reference turbine has -5 and -2.5.
      ShftTilt: -1.5
      PreCone: 0
      # The short setting. A time step this long needs a rigid yaw bearing.
      TMax: 40
      DT: 0.0333
      YawDOF: false
      NumGrid_Y: 11
      NumGrid_Z: 11
      TimeStep: 0.1
      LoggingLevel: 0
    transient: 10 s
    outputs:
      # In kN m, at 1 Hz. So short a record leaves its largest cycles open, so they are closed, not halved.
      tower_del: {statistic: del, channel: TwrBsMyt, slope: 4, residue: closed}
      # An illustrative S-N curve: 2 million cycles at a range of 50,000 kN m.
      tower_damage: {statistic: damage, channel: TwrBsMyt, slope: 4, constant: 1.25e25, residue: closed}
      tip_deflection: {statistic: max, channel: OoPDefl1}   # m
      clearance: {statistic: clearance, transient: 0}       # m. A strike ends a run during the transient too.
    drop: [wind]

replicates: 3       # wind fields at each point
min_success: 0.5    # a point is feasible if this share of them passes without a crash
budget: 240
