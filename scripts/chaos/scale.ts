// How big a run is.

export interface Scale {
  tasks: number
  /** How many tasks are under way at once, and how many of those a tenant may run. */
  users: number
  tenantSlots: number
  /** Further steps of each task, which only read. */
  reads: number
  /** Faults of processes, stores and the model come so many times more rarely. */
  calm: number
}

export const USUAL: Scale = { tasks: 2000, users: 100, tenantSlots: 2, reads: 0, calm: 1 }

/** Over 1,000,000 steps. At the usual rate of faults, Pawl is recovering for too much of the time to get through them. */
export const SOAK: Scale = { tasks: 20_000, users: 300, tenantSlots: 12, reads: 48, calm: 10 }
