# Table 6 of Dogan et al., Simulation 90(11), 2014: running times. A hierarchy keeps its Tier-0 and four Tier-1 sites.
replications: 3
rule: dgridsim
compare: algorithm
vary:
  case:
    federative site_count 40: {scenario: "example:dgridsim-federative", sites.site.count: 40}
    federative site_count 60: {scenario: "example:dgridsim-federative", sites.site.count: 60}
    federative site_count 80: {scenario: "example:dgridsim-federative", sites.site.count: 80}
    federative site_count 100: {scenario: "example:dgridsim-federative", sites.site.count: 100}
    hierarchical site_count 50: {scenario: "example:dgridsim-hierarchical", sites.tier2-.count: 45}
    hierarchical site_count 75: {scenario: "example:dgridsim-hierarchical", sites.tier2-.count: 70}
    hierarchical site_count 100: {scenario: "example:dgridsim-hierarchical", sites.tier2-.count: 95}
    hierarchical site_count 125: {scenario: "example:dgridsim-hierarchical", sites.tier2-.count: 120}
  algorithm:
    I MCTF: {model: dgridsim-1, policies.broker: mctf}
    II FACEF: {model: dgridsim-2, policies.broker: facef}
    III FACEF: {model: dgridsim-3, policies.broker: facef}
    IV RT Min Max: {model: dgridsim-4}
