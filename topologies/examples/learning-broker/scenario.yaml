# Run with: gridstage run scenario.yaml --plugin learner.py
name: learning-broker
description: A broker policy learns which site suits which job; copy it with `gridstage new`, and run it with --plugin

sites:
  north: {actors: {ce: {type: ComputeElement, workers: 16, speed: 1000 MIPS}}}
  south: {actors: {ce: {type: ComputeElement, workers: 16, speed: 1000 MIPS}}}

network:
  star: {bandwidth: 1 Gb/s, latency: 10 ms}

workload:
  jobs:
    # The sites look alike, and so do the estimates, but each kind of job is three times as slow at one of them.
    simulate:
      count: 500
      interval: {distribution: exponential, mean: 100 s}
      runtime: {north: 10 min, south: 30 min}
      estimate: 10 min
      tags: {kind: simulation}
    analyse:
      count: 500
      interval: {distribution: exponential, mean: 100 s}
      runtime: {north: 30 min, south: 10 min}
      estimate: 10 min
      tags: {kind: analysis}

policies:
  broker: learner
