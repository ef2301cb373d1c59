# yaml-language-server: $schema=study.schema.json
# A steel cantilever solved by CalculiX (the program ccx), from this file and a template alone.
name: calculix beam
inputs:
  breadth: {low: 0.01, high: 0.05, unit: m}
  height: {low: 0.02, high: 0.1, unit: m}
  length: {value: 0.5, unit: m}
  load: {value: 5e3, unit: N}
require: ["breadth * height <= 0.0025"]
simulator:
  command: [ccx, beam]
  templates: {beam.inp: beam.inp.j2}
  read:
    deflection: {file: beam.dat, after: "displacements (vx,vy,vz) for set TIP", lines_below: 2, field: 4}
  crash_if: ['\*ERROR.*']  # CalculiX can exit with 0 after an error
  timeout: 2 min
limits:
  deflection: {max: 0.005}
budget: 20
initial: 6
batch: 2
