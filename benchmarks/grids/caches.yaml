sites:
  site:
    count: 10
    actors:
      ce: {type: ComputeElement, cores: 8, speed: 1000 MIPS}
      se: {type: StorageElement, capacity: 20 GB}
network:
  star: {bandwidth: 1 Gb/s}
files:
  data: {count: 200, size: 1 GB, at: {among: [site], popularity: in-turn}}
workload:
  jobs:
    job:
      count: 20000
      interval: 2 s
      length: {distribution: exponential, mean: 100000 MI}
      inputs: {among: [data], count: 2, popularity: zipf, exponent: 1}
policies: {broker: most-data, start: all-inputs}
