description: Distributed like Model IV and coupled like Model III
origin: random

grid:
  grid_reservation: {type: ReservationService}
  catalog: {type: ReplicaCatalog}
  information: {type: InformationService, subscribers: [], site_subscribers: [job_scheduler]}

site:
  ui: {type: UserInterface, broker: job_submission}
  nic: {type: NIC}
  reservation: {type: ReservationService}
  job_submission: {type: SubmissionService, scheduler: job_scheduler}
  job_scheduler:                  # with no data scheduler to ask, it books the paths itself
    type: JobScheduler
    scope: site
    dispatch: job_dispatch
    reservation: grid_reservation
    buddies: job_submission
  job_dispatch: {type: DispatchService}

policies:
  site_scheduler: rt-min-max
  data_scheduler: min-delay-fpf
  eviction: lru
  start: all-inputs
  cache: true

information: {period: 0 s}
