# yaml-language-server: $schema=study.schema.json
# Which sections of the Nowacki beam meet all five limits?
name: beam
inputs:
  breadth: {low: 0.01, high: 0.05, unit: m}
  height: {low: 0.02, high: 0.25, unit: m}
simulator:
  python: beam:beam
limits:
  area: {max: 0.0025}
  deflection: {max: 0.005}
  bending_stress: {max: 240e6}  # the yield stress
  shear_stress: {max: 120e6}
  buckling_load: {min: 10e3}    # twice the load
budget: 30
initial: 6
batch: 2
