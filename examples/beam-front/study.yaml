# yaml-language-server: $schema=study.schema.json
# The Nowacki beam as a trade-off: less steel means more stress.
name: beam front
inputs:
  breadth: {low: 0.01, high: 0.05, unit: m}
  height: {low: 0.02, high: 0.25, unit: m}
require: height <= 10 * breadth
simulator:
  python: beam:beam
limits:
  deflection: {max: 0.005}
  bending_stress: {max: 240e6}
  shear_stress: {max: 120e6}
  buckling_load: {min: 10e3}
minimize: [area, bending_stress]
budget: 30
