description: "DGridSim Model IV: a job's origin books it or passes it to a buddy; there is no broker"
origin: random

grid:
  grid_data_submission: {type: SubmissionService, scheduler: grid_data_scheduler}
  grid_data_scheduler:
    {type: DataScheduler, dispatch: grid_data_dispatch, reservation: grid_reservation, catalog: grid_catalog}
  grid_data_dispatch: {type: DispatchService}
  grid_reservation: {type: ReservationService}
  workflows: {type: WorkflowManager, planner: planner}
  planner: {type: WorkflowBooker, catalog: grid_catalog}
  grid_replication: {type: ReplicationService, data: grid_data_submission}
  grid_catalog: {type: ReplicaCatalog}
  information:
    type: InformationService
    subscribers: [grid_data_scheduler]
    site_subscribers: [job_scheduler, data_scheduler]

site:
  ui: {type: UserInterface, broker: job_submission}
  nic: {type: NIC}
  reservation: {type: ReservationService, information: information}
  job_submission: {type: SubmissionService, scheduler: job_scheduler}
  job_scheduler:
    type: JobScheduler
    scope: site
    dispatch: job_dispatch
    reservation: reservation
    data: data_submission
    buddies: job_submission
  job_dispatch: {type: DispatchService}
  data_submission: {type: SubmissionService, scheduler: data_scheduler}
  data_scheduler:
    {type: DataScheduler, dispatch: data_dispatch, reservation: reservation, upstream: grid_data_submission}
  data_dispatch: {type: DispatchService}
  catalog: {type: ReplicaCatalog, parent: grid_catalog}
  replication: {type: ReplicationService, data: grid_data_submission}

policies:
  site_scheduler: rt-min-max
  data_scheduler: min-delay-fpf
  replication: none
  eviction: lru
  start: all-inputs
  cache: false

information: {period: 0 s}
