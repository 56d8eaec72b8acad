# GridSim4Dag's experiment: the HEFT paper's graph with data handed on directly, and through the broker.
scenario: example:heft-paper
metrics: [makespan]
vary:
  policies.handoff: [direct, via-broker]
