# dgridsim-federative with deadlines that leave time for staging, a tree of shared links, uniform access and no
# replication, so that the network decides how many jobs are on time.
name: dgridsim-slack
description: DGridSim's sites with loose deadlines and a tight network
model: dgridsim-1
seed: 1

sites:
  site:
    count: 20
    actors:
      ce:
        type: ComputeElement
        groups:                       # each of the paper's computing elements is one core with its own link
          - count: {distribution: uniform, min: 24, max: 36}
            speed: {distribution: uniform, min: 8000 MIPS, max: 12000 MIPS}
            bandwidth: {distribution: uniform, min: 400 MB/s, max: 600 MB/s}
            latency: {distribution: uniform, min: 0.8 ms, max: 1.2 ms}
      se:
        type: StorageElement
        capacity: {distribution: uniform, min: 80 GB, max: 120 GB}
        bandwidth: {distribution: uniform, min: 800 MB/s, max: 1200 MB/s}
        latency: {distribution: uniform, min: 0.8 ms, max: 1.2 ms}

network:
  random:
    routers: {distribution: uniform, min: 8, max: 12}
    sharing: shared                   # with no count of links, the routers form a tree
    bandwidth: {distribution: uniform, min: 120 MB/s, max: 180 MB/s}
    latency: {distribution: uniform, min: 2.5 ms, max: 7.5 ms}

files:
  data:
    count: 10000
    size: {distribution: uniform, min: 800 MB, max: 1200 MB}
    at: {among: [site]}

workload:
  jobs:
    job:
      count: 2000
      interval: {distribution: exponential, mean: 5 s}
      length: {distribution: uniform, min: 4800000 MI, max: 7200000 MI}
      deadline:
        speed: 10000 MIPS
        slack: {distribution: uniform, min: 400 s, max: 600 s}
      inputs:
        among: [data]
        count: {distribution: uniform, min: 2, max: 4}
