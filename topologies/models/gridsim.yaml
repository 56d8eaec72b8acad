description: "GridSim: each user asks the regional information services, places its own jobs and watches them"

grid:
  catalog: {type: ReplicaCatalog}
  grid_replication: {type: ReplicationService}

vo:
  information: {type: InformationService, subscribers: []}

site:
  nic: {type: NIC}
  replication: {type: ReplicationService}

user:
  ui: {type: UserInterface, broker: broker}
  broker: {type: ResourceBroker, catalog: catalog, asks: true}
  workflows: {type: WorkflowManager, planner: planner, broker: broker}
  planner: {type: WorkflowPlanner}

policies:
  broker: earliest-finish
  eviction: lru
  start: all-inputs
  cache: true
  source: nearest
  prefetch: ahead
  replication: none

information: {period: 30 s}
