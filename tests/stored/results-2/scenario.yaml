format: 2
name: stored
model: edgsim
seed: 1
services: a
composites: {}
sites:
  a:
    actors:
      se: {type: StorageElement, capacity: 10 GB, nic: nic, information: information, latency: 0 s, catalog: catalog}
      tape: {type: TapeLibrary, rate: 100 MB/s, mount: 60 s, seek: 5 s, cartridge: 1 TB, buffer: se, nic: nic, information: information,
        drives: 1, unmount: 0 s, catalog: catalog}
  b:
    prices: {kwh: 0.3, core_hour: 0.05}
    actors:
      se: {type: StorageElement, capacity: 10 GB, nic: nic, information: information, latency: 0 s, catalog: catalog}
      ce:
        type: ComputeElement
        cores: 2
        speed: 1 Gflop/s
        queue: easy
        power: {idle: 100 W, busy: 300 W}
        nic: nic
        information: information
        latency: 0 s
        link_sharing: duplex
        groups: []
        sharing: space
network:
  routers: []
  links: []
  routes: []
  star: {bandwidth: 800 Mb/s, latency: 0 s, sharing: duplex, router: backbone}
  tiers: []
files:
  raw:
    size: 1 GB
    at: [a]
    tags: {}
    count: 3
    interval: 20 s
datasets: {}
rules:
  archive:
    data: [raw]
    copies: 1
    at: [a.tape]
transfers: {active: 1, setup: 0 s, error_rate: 0.0}
workload:
  users: {}
  jobs:
    reco:
      runtime: {distribution: uniform, min: 20 s, max: 40 s}
      cores: 1
      memory: 0 B
      inputs: []
      output: 0 B
      outputs:
        aod:
          size: 100 MB
          tags: {}
      access: copy
      read: 1.0
      priority: 0
      cpu_load: 1.0
      tags: {}
      submit: 0 s
      for_each: [raw]
    late:
      runtime: 100 s
      cores: 1
      memory: 0 B
      inputs: []
      output: 0 B
      outputs: {}
      access: copy
      read: 1.0
      walltime: 10 s
      priority: 0
      cpu_load: 1.0
      tags: {}
      submit: 0 s
      for_each: []
  workflows: {}
policies: {broker: earliest-finish, replication: none, eviction: lru, start: first-input, cache: true, source: master, prefetch: ahead,
  planner: heft, handoff: direct}
information: {period: 30 s}
failures:
- target: [b.ce]
  at: 30 s
  for: 20 s
  replicas: kept
detection: {method: poll, period: 30 s, timeout: 5 s, loss: 0.0}
give_up: 2592000 s
