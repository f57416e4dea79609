#!/usr/bin/env node
import { Argument, Command } from 'commander'
import { loadDotEnv } from '#libs/config'
import { SetupError } from '#libs/loop'

const ROLES = ['api', 'worker', 'approver'] as const

const program = new Command('pawl')
program
  .command('serve')
  .addArgument(new Argument('[roles...]').choices(ROLES))
  .action(async (roles: (typeof ROLES)[number][]) => (await import('./serve.ts')).serve(roles.length ? roles : ROLES))

try {
  loadDotEnv()
  await program.parseAsync()
} catch (error) {
  if (!(error instanceof SetupError)) throw error
  process.stderr.write(`pawl: ${error.message}\n`)
  process.exit(1)
}
