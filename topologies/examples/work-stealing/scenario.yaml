# Run with: gridstage run scenario.yaml --plugin stealer.py
name: work-stealing
description: An actor moves waiting jobs to idle sites; copy it with `gridstage new`, and run it with --plugin

sites:
  hub:
    actors:
      stealer: {type: Stealer}
  farm:
    count: 6
    actors:
      ce: {type: ComputeElement, workers: 2, speed: 1000 MIPS}

network:
  star: {bandwidth: 1 Gb/s, latency: 10 ms}

workload:
  jobs:
    # Every user asks for 10 minutes, so the broker cannot tell which queue will be slow.
    job:
      count: 1000
      interval: {distribution: exponential, mean: 60 s}
      runtime: {distribution: exponential, mean: 10 min}
      estimate: 10 min
