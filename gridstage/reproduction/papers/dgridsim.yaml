# Tables 2 to 5 of Dogan et al., Simulation 90(11), 2014, under the paper's stopping rule.
# A case is named for the organization, the parameter and the setting of the published tables.
rule: dgridsim
compare: algorithm
vary:
  case:
    federative: &federative {scenario: "example:dgridsim-federative"}
    federative job_count 3000: {<<: *federative, workload.jobs.job.count: 3000}
    federative job_count 4000: {<<: *federative, workload.jobs.job.count: 4000}
    federative job_count 5000: {<<: *federative, workload.jobs.job.count: 5000}
    federative job_count 10000: {<<: *federative, workload.jobs.job.count: 10000}
    federative mean_job_data 1:
      {<<: *federative, workload.jobs.job.inputs.count: 1}
    federative mean_job_data 2:
      {<<: *federative, workload.jobs.job.inputs.count: {distribution: uniform, min: 1, max: 3}}
    federative mean_job_data 4:
      {<<: *federative, workload.jobs.job.inputs.count: {distribution: uniform, min: 3, max: 5}}
    federative mean_job_data 5:
      {<<: *federative, workload.jobs.job.inputs.count: {distribution: uniform, min: 4, max: 6}}
    federative storage_capacity Low:
      <<: *federative
      sites.site.actors.se.capacity: {distribution: uniform, min: 40 GB, max: 60 GB}
    federative storage_capacity High:
      <<: *federative
      sites.site.actors.se.capacity: {distribution: uniform, min: 160 GB, max: 240 GB}
    hierarchical: &hierarchical {scenario: "example:dgridsim-hierarchical"}
    hierarchical job_count 3000: {<<: *hierarchical, workload.jobs.job.count: 3000}
    hierarchical job_count 4000: {<<: *hierarchical, workload.jobs.job.count: 4000}
    hierarchical job_count 5000: {<<: *hierarchical, workload.jobs.job.count: 5000}
    hierarchical job_count 10000: {<<: *hierarchical, workload.jobs.job.count: 10000}
    hierarchical mean_job_data 1:
      {<<: *hierarchical, workload.jobs.job.inputs.count: 1}
    hierarchical mean_job_data 2:
      {<<: *hierarchical, workload.jobs.job.inputs.count: {distribution: uniform, min: 1, max: 3}}
    hierarchical mean_job_data 4:
      {<<: *hierarchical, workload.jobs.job.inputs.count: {distribution: uniform, min: 3, max: 5}}
    hierarchical mean_job_data 5:
      {<<: *hierarchical, workload.jobs.job.inputs.count: {distribution: uniform, min: 4, max: 6}}
    hierarchical storage_capacity Low:
      <<: *hierarchical
      sites.tier1-.actors.se.capacity: {distribution: uniform, min: 100 GB, max: 150 GB}
      sites.tier2-.actors.se.capacity: {distribution: uniform, min: 10 GB, max: 15 GB}
    hierarchical storage_capacity High:
      <<: *hierarchical
      sites.tier1-.actors.se.capacity: {distribution: uniform, min: 400 GB, max: 600 GB}
      sites.tier2-.actors.se.capacity: {distribution: uniform, min: 40 GB, max: 60 GB}
  algorithm:
    I MCTF: {model: dgridsim-1, policies.broker: mctf}
    I MCTFwDP: {model: dgridsim-1, policies.broker: mctf-wdp}
    I MMwDP: {model: dgridsim-1, policies.broker: mm-wdp}
    II FACEF: {model: dgridsim-2, policies.broker: facef}
    II FACEFwDP: {model: dgridsim-2, policies.broker: facef-wdp}
    II bFACEFwDP: {model: dgridsim-2, policies.broker: bfacef-wdp}
    III FACEF: {model: dgridsim-3, policies.broker: facef}
    III FACEFwDP: {model: dgridsim-3, policies.broker: facef-wdp}
    III bFACEFwDP: {model: dgridsim-3, policies.broker: bfacef-wdp}
    IV RT Min Max: {model: dgridsim-4}
