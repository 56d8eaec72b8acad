# A small data grid in the shape of the Worldwide LHC Computing Grid. Every number is a plausible assumption and none is
# a measurement: the real grid has far more sites, cores and data. docs/guides/planning-a-data-grid.md builds it.
name: wlcg
description: "A Tier-0 with tape takes data for two days; three Tier-1s reconstruct it and eight Tier-2s analyse it"
services: t0

sites:
  t0:
    prices: {gb_month: 0.005}
    actors:
      disk: {type: StorageElement, capacity: 4 TB, read_bandwidth: 2 GB/s, write_bandwidth: 2 GB/s}
      tape: {type: TapeLibrary, drives: 2, rate: 300 MB/s, mount: 60 s, seek: 20 s, unmount: 60 s, cartridge: 1 TB, buffer: disk}
  tier1-:
    count: 3
    prices: {core_hour: 0.01, gb_month: 0.01, kwh: 0.25}
    actors:
      ce:
        type: ComputeElement
        workers: 6
        cores: 8
        speed: 10 Gflop/s
        queue: {name: easy, order: fair-share}
        max_walltime: 2 d
        power: {idle: 100 W, busy: 250 W}
      disk: {type: StorageElement, capacity: 8 TB}
  tier2-:
    count: 6
    prices: {core_hour: 0.01, gb_month: 0.01, kwh: 0.25}
    actors:
      ce:
        type: ComputeElement
        workers: 2
        cores: 8
        speed: 10 Gflop/s
        queue: {name: easy, order: fair-share}
        max_walltime: 1 d
        power: {idle: 100 W, busy: 250 W}
      disk: {type: StorageElement, capacity: 300 GB}
  # These two Tier-2s have no disk. They read through a neighbour's cache, as sites behind an XCache do.
  diskless:
    count: 2
    reads_through: tier2-1
    prices: {core_hour: 0.01, kwh: 0.25}
    actors:
      ce:
        type: ComputeElement
        workers: 2
        cores: 8
        speed: 10 Gflop/s
        queue: {name: easy, order: fair-share}
        max_walltime: 1 d
        power: {idle: 100 W, busy: 250 W}

network:
  routers: [backbone]
  links:
    - {between: [t0, backbone], bandwidth: 10 Gb/s, latency: 2 ms}
    - {between: [tier1-, backbone], bandwidth: 5 Gb/s, latency: 10 ms}
    - {between: [tier2-, backbone], bandwidth: 1 Gb/s, latency: 15 ms}
    - {between: [diskless, tier2-1], bandwidth: 1 Gb/s, latency: 1 ms}

transfers: {active: 20, setup: 2 s, error_rate: 1%}

files:
  # The detector writes 1,440 files. The Tier-0's disk holds less than that, so each is protected there for only 12 hours.
  raw: {interval: 2 min, duration: 2 d, size: 5 GB, at: t0.disk, keep: 12 h}
  # Earlier data, which is only on tape.
  old: {count: 120, size: 5 GB, at: t0.tape}

datasets:
  run: {of: raw, files: 30}

rules:
  archive: {data: run, at: t0.tape}
  custody: {data: raw, at: tier1-}
  spread: {data: aod, copies: 2, at: tier1-}

workload:
  # Two experiments share the cores. The first also takes the data.
  users:
    alpha: {share: 60}
    beta: {share: 40}
  jobs:
    reco:
      for_each: raw
      user: alpha
      walltime: 8 h
      runtime: {distribution: lognormal, mean: 2 h, sd: 30 min}
      site: {among: tier1-, popularity: in-turn}
      outputs: {aod: {size: 1 GB}}
    rereco: {for_each: old, user: beta, submit: 1 d, runtime: 1 h, walltime: 12 h, site: {among: tier1-}}
    analysis:
      submit: 3 h
      count: 7500
      user: {among: [alpha, beta]}
      walltime: 3 h
      cpu_load: 80%
      interval: {distribution: exponential, mean: 22 s}
      runtime: {distribution: lognormal, mean: 20 min, sd: 10 min}
      inputs: {among: aod, popularity: recent, exponent: 0.8}
      site: {among: [tier2-, diskless]}
    skim:
      submit: 3 h
      count: 1000
      user: beta
      walltime: 1 h
      cpu_load: 40%
      interval: {distribution: exponential, mean: 160 s}
      runtime: 10 min
      access: stream
      read: 20%
      inputs: {among: aod, popularity: recent}
