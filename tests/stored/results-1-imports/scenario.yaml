name: imports
model: edgsim
seed: 1
services: a
composites: {}
sites:
  a:
    actors:
      se: {type: StorageElement, capacity: 1 TB, nic: nic, information: information, latency: 0 s, catalog: catalog}
  b:
    actors:
      ce:
        type: ComputeElement
        speed: 1000 MIPS
        cores: 16
        memory: 1 GB
        nic: nic
        information: information
        latency: 0 s
        link_sharing: duplex
        groups: []
        sharing: space
        queue: fcfs
network:
  file: inputs/speeds.gml
  default_bandwidth: 1 Gb/s
  routers: []
  links: []
  routes: []
  tiers: []
files: {}
workload:
  users: {}
  jobs: {}
  trace: {file: inputs/parts-and-summary.swf}
  workflows:
    p:
      tasks: {}
      edges: []
      file: inputs/profiles.xml
      placement: {}
      submit: 0 s
    r:
      tasks: {}
      edges: []
      file: inputs/results.xml
      placement: {}
      submit: 0 s
    g:
      tasks: {}
      edges: []
      file: inputs/grandparent.json
      placement: {}
      submit: 0 s
policies: {broker: earliest-finish, replication: none, eviction: lru, start: first-input, cache: true, source: master, planner: heft,
  handoff: direct}
information: {period: 30 s}
failures: []
give_up: 2592000 s
