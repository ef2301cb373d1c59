# yaml-language-server: $schema=study.schema.json
# The lightest Nowacki beam that fails at most once in a thousand, under an uncertain load and as it is really made.
name: reliable beam
inputs:
  breadth: {low: 0.01, high: 0.05, tolerance: {sd: 0.0002}, unit: m}
  height: {low: 0.02, high: 0.25, tolerance: {sd: 0.0005}, unit: m}
  load: {distribution: gumbel, mean: 5000, sd: 750, unit: N}
simulator:
  python: beam:beam
limits:
  deflection: {max: 0.005}
  bending_stress: {max: 240e6}
  buckling_factor: {min: 2}
max_failure: 0.001
minimize: area
budget: 60
batch: 4
