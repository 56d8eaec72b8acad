# The parameters of DGridSim's section 7 (Dogan et al., Simulation 90(11), 2014), as docs/realtime.md reads them.
# The paper gives no access pattern, threshold or period. Those here were fitted on six cells of its Table 2.
name: dgridsim-hierarchical
description: DGridSim's three tiers, with all masters at Tier-0
model: dgridsim-1
seed: 1

sites:
  tier0:
    actors:
      se:
        type: StorageElement
        capacity: 0                   # masters take no room
        bandwidth: {distribution: uniform, min: 800 MB/s, max: 1200 MB/s}
        latency: {distribution: uniform, min: 0.8 ms, max: 1.2 ms}
  tier1-:
    count: 4
    parent: tier0
    actors:
      se:
        type: StorageElement
        capacity: {distribution: uniform, min: 200 GB, max: 300 GB}
        bandwidth: {distribution: uniform, min: 800 MB/s, max: 1200 MB/s}
        latency: {distribution: uniform, min: 0.8 ms, max: 1.2 ms}
  tier2-:
    count: 20
    parent: tier1-
    actors:
      ce:
        type: ComputeElement
        groups:                       # each of the paper's computing elements is one core with its own link
          - count: {distribution: uniform, min: 24, max: 36}
            speed: {distribution: uniform, min: 8000 MIPS, max: 12000 MIPS}
            bandwidth: {distribution: uniform, min: 400 MB/s, max: 600 MB/s}
            latency: {distribution: uniform, min: 0.8 ms, max: 1.2 ms}
      se:                             # in all, half the room of Tier-1
        type: StorageElement
        capacity: {distribution: uniform, min: 20 GB, max: 30 GB}
        bandwidth: {distribution: uniform, min: 800 MB/s, max: 1200 MB/s}
        latency: {distribution: uniform, min: 0.8 ms, max: 1.2 ms}

network:
  random:
    routers: {distribution: uniform, min: 8, max: 12}
    links: {distribution: uniform, min: 16, max: 24}      # among the routers; each site has one more
    bandwidth: {distribution: uniform, min: 120 MB/s, max: 180 MB/s}
    latency: {distribution: uniform, min: 2.5 ms, max: 7.5 ms}

files:
  data:
    count: 10000
    size: {distribution: uniform, min: 800 MB, max: 1200 MB}
    at: tier0

workload:
  jobs:
    job:
      count: 2000
      interval: {distribution: exponential, mean: 5 s}
      length: {distribution: uniform, min: 4800000 MI, max: 7200000 MI}
      deadline: {distribution: uniform, min: 400 s, max: 600 s}
      inputs:
        among: [data]
        count: {distribution: uniform, min: 2, max: 4}
        popularity: geometric
        p: 0.1

policies:
  replication: {name: rt-cent, threshold: 1, period: 100 s}
