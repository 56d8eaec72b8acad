name: stored
sites:
  store:
    actors:
      se: {type: StorageElement, capacity: 1 TB}
  farm:
    actors:
      ce: {type: ComputeElement, workers: 2, speed: 1000 MIPS}
      se: {type: StorageElement, capacity: 5 GB}
network:
  star: {bandwidth: 100 MB/s}
files:
  A: {size: 1 GB, at: store}
workload:
  jobs:
    fit:
      runtime: 50 s
      inputs: [A]
  workflows:
    pair:
      submit: 200 s
      tasks:
        one: {runtime: 5 s}
        two: {runtime: 7 s}
      edges:
      - {from: one, to: two, size: 1 MB}
failures:
- {target: farm.ce, at: 20 s, for: 5 s}
