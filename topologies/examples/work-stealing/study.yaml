# Run with: gridstage study study.yaml --plugin stealer.py
scenario: scenario.yaml
vary:
  stealing:
    without: {sites.hub.actors.stealer: null}
    with: {}
metrics: [mean_response, response_p95, count(orders)]
replications: 10
