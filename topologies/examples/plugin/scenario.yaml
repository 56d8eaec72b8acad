# Run with: gridstage run scenario.yaml --plugin prices.py
name: plugin
description: A new actor type, token and broker policy; copy it with `gridstage new`, and run it with --plugin

composites:
  provider:
    parameters: {price: 1}
    actors:
      ce: {type: ComputeElement, workers: 8, speed: 1000 MIPS}
      tariff: {type: Tariff, base: $price, period: 30 min}

sites:
  cheap: {use: provider, with: {price: 1}}
  dear: {use: provider, with: {price: 2}}

network:
  star: {bandwidth: 1 Gb/s, latency: 10 ms}

workload:
  jobs:
    job:
      count: 500
      interval: {distribution: exponential, mean: 60 s}
      runtime: {distribution: exponential, mean: 10 min}

policies:
  broker: {name: cheapest, waiting_cost: 2}
