# Run with: gridstage study study.yaml --plugin prefetcher.py
scenario: scenario.yaml
vary:
  reading ahead:
    without: {sites.farm.actors.ahead: null}
    with: {}
metrics: [mean_response, mean_data_wait, bytes_moved]
replications: 10
