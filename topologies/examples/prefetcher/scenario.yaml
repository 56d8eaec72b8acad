# Run with: gridstage run scenario.yaml --plugin prefetcher.py
name: prefetcher
description: An actor fetches files before their jobs come; copy it with `gridstage new`, and run it with --plugin

sites:
  archive:
    actors:
      se: {type: StorageElement, capacity: 10 TB}
  farm:
    actors:
      ce: {type: ComputeElement, workers: 16, speed: 1000 MIPS}
      se: {type: StorageElement, capacity: 200 GB}
      ahead: {type: ReadAhead, files: 3}

network:
  links:
    - {between: [archive, farm], bandwidth: 1 Gb/s, latency: 20 ms}

files:
  run: {count: 300, size: 5 GB, at: archive}

workload:
  jobs:
    # A user works through the files in order. Cores are free, so no job waits in a queue while its file could come.
    scan:
      count: 300
      interval: {distribution: exponential, mean: 90 s}
      runtime: 5 min
      inputs: {among: run, popularity: in-turn}
