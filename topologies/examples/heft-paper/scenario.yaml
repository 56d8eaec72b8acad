# The graph of Topcuoglu, Hariri and Wu, "Performance-Effective and Low-Complexity Task Scheduling for Heterogeneous
# Computing" (2002), with its tasks numbered from 1. An edge of 18 MB takes 18 s, whatever else is on the link.
# It takes 80 s; 86 s with policies.planner=cpop; and 123 s with policies.handoff=via-broker.
name: heft-paper
description: The ten tasks of the HEFT paper on three processors, as in GridSim4Dag

sites:
  broker: {actors: {}}
  p: {count: 3, actors: {ce: {type: ComputeElement, speed: 1000 MIPS}}}

network:
  star: {bandwidth: 1 MB/s, sharing: none}

workload:
  workflows:
    paper:
      tasks:
        n1: {runtime: {p1: 14 s, p2: 16 s, p3: 9 s}}
        n2: {runtime: {p1: 13 s, p2: 19 s, p3: 18 s}}
        n3: {runtime: {p1: 11 s, p2: 13 s, p3: 19 s}}
        n4: {runtime: {p1: 13 s, p2: 8 s, p3: 17 s}}
        n5: {runtime: {p1: 12 s, p2: 13 s, p3: 10 s}}
        n6: {runtime: {p1: 13 s, p2: 16 s, p3: 9 s}}
        n7: {runtime: {p1: 7 s, p2: 15 s, p3: 11 s}}
        n8: {runtime: {p1: 5 s, p2: 11 s, p3: 14 s}}
        n9: {runtime: {p1: 18 s, p2: 12 s, p3: 20 s}}
        n10: {runtime: {p1: 21 s, p2: 7 s, p3: 16 s}}
      edges:
        - {from: n1, to: n2, size: 18 MB}
        - {from: n1, to: n3, size: 12 MB}
        - {from: n1, to: n4, size: 9 MB}
        - {from: n1, to: n5, size: 11 MB}
        - {from: n1, to: n6, size: 14 MB}
        - {from: n2, to: n8, size: 19 MB}
        - {from: n2, to: n9, size: 16 MB}
        - {from: n3, to: n7, size: 23 MB}
        - {from: n4, to: n8, size: 27 MB}
        - {from: n4, to: n9, size: 23 MB}
        - {from: n5, to: n9, size: 13 MB}
        - {from: n6, to: n8, size: 15 MB}
        - {from: n7, to: n10, size: 17 MB}
        - {from: n8, to: n10, size: 11 MB}
        - {from: n9, to: n10, size: 13 MB}
