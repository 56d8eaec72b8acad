# Run with: gridstage study study.yaml --plugin autoscaler.py
scenario: scenario.yaml
vary:
  scaling:
    without: {sites.farm.actors.scaler: null}
    with: {}
metrics: [mean_response, energy]
replications: 10
