# Tables 1 and 2 of Caminero et al., "Extending GridSim with an Architecture for Failure Detection".
# Milano's 70,000 MIPS may be a misprint of 7,000; it is kept as printed.
# Assumptions: the star and its bandwidth, since the paper's topology is only a figure; the periods, timeout and the
# times of failures, which are those of GridSim 5.0's own examples; and how many failures each VO has.
name: eu-datagrid
description: The EU DataGrid testbed of GridSim's failure paper, with a burst of failures in each VO
model: gridsim
seed: 1

composites:
  resource:
    parameters: {nodes: null, speed: null, sharing: space}
    actors:
      ce: {type: ComputeElement, workers: $nodes, cores: 4, speed: $speed MIPS, sharing: $sharing}

sites:
  RAL: {vo: VO2, use: resource, with: {nodes: 41, speed: 49000}}
  Imperial: {vo: VO2, use: resource, with: {nodes: 52, speed: 62000}}
  NorduGrid: {vo: VO3, use: resource, with: {nodes: 17, speed: 20000}}
  NIKHEF: {vo: VO3, use: resource, with: {nodes: 18, speed: 21000}}
  Lyon: {vo: VO0, use: resource, with: {nodes: 12, speed: 14000}}
  CERN: {vo: VO0, use: resource, with: {nodes: 59, speed: 70000}}
  Milano: {vo: VO1, use: resource, with: {nodes: 5, speed: 70000}}
  Torino: {vo: VO1, use: resource, with: {nodes: 2, speed: 3000, sharing: time}}
  Rome: {vo: VO1, use: resource, with: {nodes: 5, speed: 6000}}
  Padova: {vo: VO4, use: resource, with: {nodes: 1, speed: 1000, sharing: time}}
  Bologna: {vo: VO4, use: resource, with: {nodes: 67, speed: 80000}}

network:
  star: {bandwidth: 1 Gb/s, latency: 10 ms}

workload:
  users:
    ral: {count: 12, site: RAL, vo: [VO2, VO4]}
    imperial: {count: 16, site: Imperial, vo: [VO2, VO0]}
    nordugrid: {count: 4, site: NorduGrid, vo: [VO3, VO2]}
    nikhef: {count: 8, site: NIKHEF, vo: [VO3, VO4]}
    lyon: {count: 12, site: Lyon, vo: [VO0, VO1]}
    cern: {count: 24, site: CERN, vo: [VO0, VO1]}
    milano: {count: 4, site: Milano, vo: [VO1, VO2]}
    torino: {count: 2, site: Torino, vo: [VO1, VO3]}
    rome: {count: 4, site: Rome, vo: [VO1, VO4]}
    padova: {count: 2, site: Padova, vo: [VO4, VO3]}
    bologna: {count: 12, site: Bologna, vo: [VO4, VO0]}
  jobs:
    job:                          # ten for each user, of ten minutes at CERN
      count: 1000
      length: 42000000 MI
      user:
        among: [ral, imperial, nordugrid, nikhef, lyon, cern, milano, torino, rome, padova, bologna]
        popularity: in-turn

# The paper draws the machines that fail with a mean of half the VO's. A draw above a resource's takes all of it.
# A draw of 0 is made again, which raises the small means, as the notes say.
failures:
  - target: {among: [Lyon.ce, CERN.ce]}
    count: {distribution: uniform, min: 1, max: 2}
    workers: {distribution: hyperexponential, mean: 35.5, sd: 44.375}
    at: &when {distribution: hyperexponential, mean: 25 s, sd: 100 s}
    for: &long {distribution: hyperexponential, mean: 20 h, sd: 25 h}
  - target: {among: [Milano.ce, Torino.ce, Rome.ce]}
    count: {distribution: uniform, min: 1, max: 2}
    workers: {distribution: hyperexponential, mean: 6, sd: 7.5}
    at: *when
    for: *long
  - target: {among: [RAL.ce, Imperial.ce]}
    count: {distribution: uniform, min: 1, max: 2}
    workers: {distribution: hyperexponential, mean: 46.5, sd: 58.125}
    at: *when
    for: *long
  - target: {among: [NorduGrid.ce, NIKHEF.ce]}
    count: {distribution: uniform, min: 1, max: 2}
    workers: {distribution: hyperexponential, mean: 17.5, sd: 21.875}
    at: *when
    for: *long
  - target: {among: [Padova.ce, Bologna.ce]}
    count: {distribution: uniform, min: 1, max: 2}
    workers: {distribution: hyperexponential, mean: 34, sd: 42.5}
    at: *when
    for: *long

detection: {method: poll, period: 37 s, timeout: 36 s, user_period: 100 s}
