name: fifth-model
description: A model that is only a YAML file, with site schedulers that book cores and paths together
model: model.yaml

sites:
  site:
    count: 6
    actors:
      ce: {type: ComputeElement, workers: 8, speed: 1000 MIPS}
      se: {type: StorageElement, capacity: 20 GB}

network:
  star: {bandwidth: 50 MB/s, latency: 5 ms}

files:
  data: {count: 100, size: 1 GB, at: {among: [site]}}

workload:
  jobs:
    job:
      count: 500
      interval: {distribution: exponential, mean: 7 s}
      length: {distribution: uniform, min: 200000 MI, max: 400000 MI}
      deadline: 500 s
      inputs: {among: [data], count: 2, popularity: zipf}
