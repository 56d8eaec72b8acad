description: "EDGSim: one broker places every job, from the state that sites push and a replica catalog"

grid:
  ui: {type: UserInterface, broker: broker}
  broker: {type: ResourceBroker, catalog: catalog}
  catalog: {type: ReplicaCatalog}
  information: {type: InformationService, subscribers: [broker]}
  workflows: {type: WorkflowManager, planner: planner, broker: broker}
  planner: {type: WorkflowPlanner}
  grid_replication: {type: ReplicationService}

site:
  nic: {type: NIC}
  replication: {type: ReplicationService}

policies:
  broker: earliest-finish
  eviction: lru
  start: first-input
  cache: true
  source: master
  prefetch: ahead
  replication: none

replicating: {source: nearest}

information: {period: 30 s}
