# Run with: gridstage study study.yaml --plugin learner.py
scenario: scenario.yaml
vary:
  policies.broker: [earliest-finish, learner]
metrics: [mean_response, core_seconds]
replications: 10
