# yaml-language-server: $schema=study.schema.json
# The least shaft tilt and blade cone at which at most 5% of runs end in a tower strike, and that design's fatigue damage.
# The turbine is the NREL 5 MW, whose own tilt and cone are -5 and -2.5 degrees.
# Its 40 s records take about 2 s each. They are for demonstration, not for design.
#
#   sh install.sh && shoalmap run study.yaml && shoalmap validate study.yaml -n 300
name: reliable turbine

inputs:
  # Chosen. The further below 0, the further the blades pass from the tower.
  ShftTilt: {low: -5, high: 0, unit: deg}
  PreCone: {low: -2.5, high: 0, unit: deg}
  # Left to chance, as is the seed of each run's wind field. The turbine works in winds of 4 to 25 m/s.
  wind_speed: {distribution: weibull, shape: 2, scale: 11.3, low: 4, high: 25, unit: m/s}
  turbulence: {distribution: lognormal, mean: 16, sd: 3.5, low: 6, high: 30, unit: "%"}
  yaw: {distribution: normal, mean: 0, sd: 8, low: -25, high: 25, unit: deg}

simulator:
  adapter: openfast
  timeout: 5 min
  options:
    model: tools/rosco/Examples/Test_Cases/NREL-5MW/NREL-5MW.fst
    wind: tools/rosco/Examples/Test_Cases/Wind/90m_12mps_twr.inp
    programs: tools/openfast/bin
    set:
      DLL_FileName: tools/rosco/rosco/lib/libdiscon.so
      # Short records on a coarse wind grid. A time step this long needs a rigid yaw bearing.
      TMax: 40
      DT: 0.0333
      YawDOF: false
      NumGrid_Y: 11
      NumGrid_Z: 11
      TimeStep: 0.1
      LoggingLevel: 0
    transient: 10 s
    outputs:
      # The fatigue damage at the tower's base in one record.
      # The S-N curve is an illustration: 2 million cycles at a range of 50,000 kN m.
      tower_damage: {statistic: damage, channel: TwrBsMyt, slope: 4, constant: 1.25e25, residue: closed}
      # In m. A strike is a crash, and this output shows how near the other runs came to one.
      clearance: {statistic: clearance, transient: 0}
    drop: [wind]

derive:
  angle: sqrt(ShftTilt**2 + PreCone**2)
minimize: angle
max_failure: 0.05
budget: 200
batch: 8
