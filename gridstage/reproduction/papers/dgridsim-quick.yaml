# The first column of Table 2 of Dogan et al., Simulation 90(11), 2014, for each model's first algorithm, on two seeds.
replications: 2
rule: dgridsim
compare: algorithm
vary:
  case:
    federative: {scenario: "example:dgridsim-federative"}
    hierarchical: {scenario: "example:dgridsim-hierarchical"}
  algorithm:
    I MCTF: {model: dgridsim-1, policies.broker: mctf}
    II FACEF: {model: dgridsim-2, policies.broker: facef}
    III FACEF: {model: dgridsim-3, policies.broker: facef}
    IV RT Min Max: {model: dgridsim-4}
