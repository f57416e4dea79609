import { tool, z } from 'pawl'

const RUNBOOKS = new Map([
  ['HighMemory', 'The service leaks memory. Restart it, then tell its owners.'],
  ['DiskFilling', 'Change nothing. Tell a person which volume it is.'],
])

export const readRunbook = tool({
  name: 'read_runbook',
  description: 'Read what to do about an alert.',
  parameters: z.object({ alert: z.string().describe('Its name, such as HighMemory') }),
  effect: 'read',
  run: ({ alert }) => RUNBOOKS.get(alert) ?? 'There is no runbook. Change nothing, and tell a person.',
})

export const restartService = tool({
  name: 'restart_service',
  description: 'Restart a service. A person approves it first.',
  parameters: z.object({ service: z.string().regex(/^[a-z][a-z\d-]*$/) }),
  // Put your own call here, such as to Kubernetes or systemd.
  run: ({ service }) => `This example has no servers, so ${service} was not really restarted.`,
})
