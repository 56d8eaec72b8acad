name: stored
sites:
  a:
    actors:
      ce: {type: ComputeElement, speed: 1000 MIPS, cores: 1}
workload:
  jobs:
    j:
      count: 2
      runtime: {distribution: exponential, mean: 10 s}
