# The shape is EDGSim's: ten sites around one backbone, each with a storage element and ten workers.
# Its description gives no other numbers, so the rest are assumptions.
name: edgsim
description: Ten sites around one backbone, as in EDGSim
model: edgsim
seed: 1

composites:
  node:
    parameters:
      workers: 10
      speed: {distribution: uniform, min: 800 MIPS, max: 1600 MIPS}
      cache: 40 GB
    actors:
      ce: {type: ComputeElement, workers: $workers, speed: $speed, memory: 2 GB}
      se: {type: StorageElement, capacity: $cache}

sites:
  site: {use: node, count: 10}        # site1 to site10; the services stand at the first

network:
  star: {bandwidth: 622 Mb/s, latency: 5 ms}
  background:
    load: {distribution: uniform, min: 10%, max: 50%}
    period: 5 min

files:
  data:
    count: 200
    size: {distribution: uniform, min: 500 MB, max: 1500 MB}
    at: {among: [site], popularity: in-turn}

workload:
  jobs:
    job:
      duration: 3 h
      interval: {distribution: exponential, mean: 8 s}
      length: {distribution: exponential, mean: 600000 MI}
      memory: {distribution: uniform, min: 256 MB, max: 1 GB}
      inputs:
        among: [data]
        count: {distribution: uniform, min: 1, max: 4}
        popularity: zipf
