# GridSim4Dag's experiment: the HEFT paper's graph with data handed on directly, and through the broker.
# Nothing in it is random, so two runs are only there to show that.
scenario: example:heft-paper
replications: 2
metrics: [makespan]
vary:
  policies.handoff: [direct, via-broker]
