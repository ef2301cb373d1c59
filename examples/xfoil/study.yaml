# yaml-language-server: $schema=study.schema.json
# Which wing sections give enough lift for their drag? The solver is XFOIL (the program xfoil).
name: wing section
inputs:
  alpha: {low: 0, high: 25, unit: deg}
  camber: {low: 0, high: 0.08}
  thickness: {value: 0.12}
  reynolds: {value: 500000}
simulator:
  command: {run: [xfoil], stdin: commands.txt}
  templates: {foil.dat: foil.dat.j2, commands.txt: commands.txt.j2}
  read:
    CL: {after: "CL ="}
    CD: {after: "CD ="}
    Cm: {after: "Cm ="}
  exit_codes: [0, -8]  # Debian's XFOIL ends with signal 8 after it has printed its answer
  crash_if: 'VISCAL: +Convergence failed'
  crash_unless: 'rms: 0\.\d+E-(0[4-9]|1\d)'  # the residual fell below 1e-4
  timeout: 1 min
derive:
  lift_to_drag: CL / CD
limits:
  CL: {min: 0.9}
  lift_to_drag: {min: 60}
  Cm: {min: -0.15}
budget: 60
