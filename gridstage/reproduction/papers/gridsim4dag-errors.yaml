# GridSim4Dag says that direct hand-off meets fewer transfer errors, and gives no rate. Ours is an assumption.
scenario: example:heft-paper
set: {transfers.error_rate: 10%}
metrics: [transfer_errors]
replications: 200
vary:
  policies.handoff: [direct, via-broker]
