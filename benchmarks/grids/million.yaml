# 100,000 cores at about 80% load. Each job reads one file, which most must fetch, and ten workers of each site fail about once a day.
sites:
  site:
    count: 200
    actors:
      ce: {type: ComputeElement, workers: 125, cores: 4, speed: 1000 MIPS}
      se: {type: StorageElement, capacity: 1 TB}
network:
  star: {bandwidth: 10 Gb/s, latency: 5 ms}
files:
  data: {count: 1000000, size: 1 GB, at: {among: [site], popularity: in-turn}}
workload:
  jobs:
    job:
      count: 1000000
      interval: {distribution: exponential, mean: 0.045 s}
      length: {distribution: exponential, mean: 3600000 MI}
      inputs: {among: [data], count: 1, popularity: zipf}
policies: {broker: least-loaded}
failures:
  - target: site.ce
    workers: 10
    time_to_failure: {distribution: exponential, mean: 1 d}
    time_to_repair: {distribution: exponential, mean: 1 h}
  - target: site.ce
    time_to_failure: {distribution: exponential, mean: 30 d}
    time_to_repair: {distribution: exponential, mean: 1 h}
