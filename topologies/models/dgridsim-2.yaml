description: "DGridSim Model II: a broker books a core anywhere, and then asks for the data"

grid:
  ui: {type: UserInterface, broker: grid_job_submission}
  grid_job_submission: {type: SubmissionService, scheduler: broker}
  broker:
    type: JobScheduler
    scope: grid
    dispatch: grid_job_dispatch
    reservation: grid_reservation
    data: grid_data_submission
  grid_job_dispatch: {type: DispatchService}
  grid_data_submission: {type: SubmissionService, scheduler: grid_data_scheduler}
  grid_data_scheduler:
    {type: DataScheduler, dispatch: grid_data_dispatch, reservation: grid_reservation, catalog: catalog}
  grid_data_dispatch: {type: DispatchService}
  grid_reservation: {type: ReservationService}
  workflows: {type: WorkflowManager, planner: planner}
  planner: {type: WorkflowBooker, catalog: catalog}
  grid_replication: {type: ReplicationService, data: grid_data_submission}
  catalog: {type: ReplicaCatalog}
  information: {type: InformationService, subscribers: [broker, grid_data_scheduler]}

site:
  nic: {type: NIC}
  reservation: {type: ReservationService, information: information}

policies:
  broker: facef
  data_scheduler: min-delay-fpf
  replication: none
  eviction: lru
  start: all-inputs
  cache: false

information: {period: 0 s}
