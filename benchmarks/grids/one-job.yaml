sites: {a: {actors: {ce: {type: ComputeElement, speed: 1000 MIPS}}}}
workload: {jobs: {j: {runtime: 1 s}}}
