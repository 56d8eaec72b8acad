# Run with: gridstage run scenario.yaml --plugin autoscaler.py
name: autoscaler
description: An actor switches idle workers off; copy it with `gridstage new`, and run it with --plugin

sites:
  farm:
    actors:
      ce: {type: ComputeElement, workers: 16, cores: 4, speed: 1000 MIPS, power: {idle: 100 W, busy: 250 W, off: 5 W}}
      scaler: {type: Autoscaler, boot: 2 min, policy: {name: headroom, spare: 4}}

workload:
  jobs:
    # A trickle lasts all day, and a rush fills the working hours.
    trickle:
      duration: 24 h
      interval: {distribution: exponential, mean: 10 min}
      runtime: {distribution: exponential, mean: 30 min}
    rush:
      submit: 9 h
      duration: 8 h
      interval: {distribution: exponential, mean: 40 s}
      runtime: {distribution: exponential, mean: 30 min}
