#!/usr/bin/env node
import { existsSync } from 'node:fs'
import { fail } from './fail.ts'
import { createProgram } from './program.ts'

const program = createProgram({ ...process.env })

try {
  if (existsSync('.env')) (await import('#libs/config')).loadDotEnv()
  await program.parseAsync()
} catch (error) {
  fail(error)
}
