# yaml-language-server: $schema=study.schema.json
# The lightest Nowacki beam. The area is now the objective, and the other four limits stay.
name: lightest beam
inputs:
  breadth: {low: 0.01, high: 0.05, unit: m}
  height: {low: 0.02, high: 0.25, unit: m}
simulator:
  python: beam:beam
limits:
  deflection: {max: 0.005}
  bending_stress: {max: 240e6}
  shear_stress: {max: 120e6}
  buckling_load: {min: 10e3}
minimize: area
budget: 40
