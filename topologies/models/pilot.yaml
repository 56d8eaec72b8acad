description: "Late binding, as in PanDA and glideinWMS: jobs wait centrally, and pilots that hold workers ask for them"

grid:
  ui: {type: UserInterface, broker: broker}
  broker: {type: PilotQueue, catalog: catalog, factory: factory}
  factory: {type: PilotFactory, queue: broker}
  catalog: {type: ReplicaCatalog}
  information: {type: InformationService, subscribers: [broker, factory]}
  workflows: {type: WorkflowManager, planner: planner, broker: broker}
  planner: {type: WorkflowPlanner}
  grid_replication: {type: ReplicationService}

site:
  nic: {type: NIC}
  replication: {type: ReplicationService}

policies:
  broker: local-data
  planner: dynamic
  eviction: lru
  start: all-inputs
  cache: true
  source: nearest
  prefetch: none
  replication: none

information: {period: 30 s}
