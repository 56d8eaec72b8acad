name: stored
model: edgsim
seed: 1
services: store
composites: {}
sites:
  store:
    actors:
      se: {type: StorageElement, capacity: 1 TB, nic: nic, information: information, latency: 0 s, catalog: catalog}
  farm:
    actors:
      ce:
        type: ComputeElement
        workers: 2
        speed: 1000 MIPS
        nic: nic
        information: information
        cores: 1
        latency: 0 s
        link_sharing: duplex
        groups: []
        sharing: space
        queue: fcfs
      se: {type: StorageElement, capacity: 5 GB, nic: nic, information: information, latency: 0 s, catalog: catalog}
network:
  routers: []
  links: []
  routes: []
  star: {bandwidth: 800 Mb/s, latency: 0 s, sharing: duplex, router: backbone}
  tiers: []
files:
  A:
    size: 1 GB
    at: [store]
workload:
  users: {}
  jobs:
    fit:
      runtime: 50 s
      cores: 1
      memory: 0 B
      inputs: [A]
      output: 0 B
      submit: 0 s
  workflows:
    pair:
      tasks:
        one:
          runtime: 5 s
          cores: 1
          memory: 0 B
          inputs: []
          output: 0 B
        two:
          runtime: 7 s
          cores: 1
          memory: 0 B
          inputs: []
          output: 0 B
      edges:
      - from: [one]
        to: [two]
        size: 1 MB
      placement: {}
      submit: 200 s
policies: {broker: earliest-finish, replication: none, eviction: lru, start: first-input, cache: true, source: master, planner: heft,
  handoff: direct}
information: {period: 30 s}
failures:
- target: [farm.ce]
  at: 20 s
  for: 5 s
  replicas: kept
detection: {method: poll, period: 30 s, timeout: 5 s, loss: 0.0}
give_up: 2592000 s
