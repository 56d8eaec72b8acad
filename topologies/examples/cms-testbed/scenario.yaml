# Sites, links, storage and the number of files follow the CMS testbed configuration of OptorSim 2.1.
# Assumptions: the cores' speed, no latency, the spread of file sizes, where the masters are, and the jobs.
name: cms-testbed
description: The 20 sites and the network of the CMS testbed
model: edgsim
seed: 1
services: CERN

composites:
  archive:
    actors:
      se: {type: StorageElement, capacity: 100 GB}
  farm:
    actors:
      ce: {type: ComputeElement, workers: 100, speed: 1000 MIPS}
      se: {type: StorageElement, capacity: 50 GB}

sites:
  CERN: {use: archive}
  FNAL: {use: archive}
  Bristol: {use: farm}
  IC: {use: farm}
  RAL: {use: farm}
  Lyon: {use: farm}
  Moscow: {use: farm}
  Padova: {use: farm}
  Bologna: {use: farm}
  Perugia: {use: farm}
  Catania: {use: farm}
  Firenze: {use: farm}
  Pisa: {use: farm}
  Bari: {use: farm}
  Roma: {use: farm}
  Torino: {use: farm}
  Wisconsin: {use: farm}
  Caltech: {use: farm}
  UCSD: {use: farm}
  UFL: {use: farm}

network:
  routers: [UK, France, Swiss, Russia, Italy, USA1, USA2, USA3]
  links:
    - {between: [Bristol, UK], bandwidth: 622 Mb/s}
    - {between: [IC, UK], bandwidth: 155 Mb/s}
    - {between: [RAL, UK], bandwidth: 622 Mb/s}
    - {between: [Lyon, France], bandwidth: 2500 Mb/s}
    - {between: [CERN, Swiss], bandwidth: 1000 Mb/s}
    - {between: [Moscow, Russia], bandwidth: 155 Mb/s}
    - {between: [Padova, Italy], bandwidth: 155 Mb/s}
    - {between: [Bologna, Italy], bandwidth: 155 Mb/s}
    - {between: [Perugia, Italy], bandwidth: 100 Mb/s}
    - {between: [Catania, Italy], bandwidth: 100 Mb/s}
    - {between: [Firenze, Italy], bandwidth: 100 Mb/s}
    - {between: [Pisa, Italy], bandwidth: 100 Mb/s}
    - {between: [Bari, Italy], bandwidth: 45 Mb/s}
    - {between: [Roma, Italy], bandwidth: 45 Mb/s}
    - {between: [Torino, Italy], bandwidth: 45 Mb/s}
    - {between: [FNAL, USA1], bandwidth: 2500 Mb/s}
    - {between: [Wisconsin, USA1], bandwidth: 622 Mb/s}
    - {between: [Caltech, USA2], bandwidth: 622 Mb/s}
    - {between: [UCSD, USA2], bandwidth: 622 Mb/s}
    - {between: [UFL, USA3], bandwidth: 622 Mb/s}
    - {between: [CERN, Lyon], bandwidth: 1000 Mb/s}
    - {between: [UK, France], bandwidth: 10000 Mb/s}
    - {between: [Swiss, France], bandwidth: 10000 Mb/s}
    - {between: [Swiss, Italy], bandwidth: 10000 Mb/s}
    - {between: [USA1, USA2], bandwidth: 10000 Mb/s}
    - {between: [USA1, USA3], bandwidth: 10000 Mb/s}
    - {between: [USA1, UK], bandwidth: 2500 Mb/s}
    - {between: [France, USA3], bandwidth: 2500 Mb/s}
    - {between: [USA2, USA3], bandwidth: 2500 Mb/s}
    - {between: [UK, Russia], bandwidth: 155 Mb/s}
    - {between: [Russia, Swiss], bandwidth: 155 Mb/s}

files:
  events:
    count: 97
    size: {distribution: uniform, min: 500 MB, max: 1500 MB}
    at: [CERN, FNAL]

workload:
  jobs:
    analysis:
      count: 2000
      interval: {distribution: exponential, mean: 5 s}
      length: {distribution: lognormal, mean: 1800000 MI, sd: 900000 MI}
      inputs: {among: [events], count: 3, popularity: zipf}

policies:
  source: nearest
