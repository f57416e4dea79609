import { resolve } from 'node:path'
import { createWorld, eventually } from './world.ts'

export const EXAMPLE = resolve('examples/login-timeout')

/** The example as it is, with its own scripted model. */
export const exampleWorld = (more = {}) =>
  createWorld({ env: { PAWL_CONFIG: `${EXAMPLE}/pawl.config.ts`, OPENAI_API_KEY: '', OPENAI_BASE_URL: '' }, ...more })

/** Plays the person, who approves once. */
export async function playStory(world) {
  const task = await world.submit('Signing in times out.', { agent: 'engineer' })
  const look = async () => {
    const now = await world.client().getTask(task.id)
    return !['queued', 'running'].includes(now.status) && now
  }
  const pause = () => eventually(look, { seconds: 140 })
  await pause()
  const [approval] = await world.approvals(task)
  await world.decide(approval, 'approve', { remember: true })
  return { approval, task: await pause() }
}

export const changedLines = (diff) => diff.split('\n').filter((line) => /^[-+](?!--)/.test(line))

export const FINAL_DIFF = [
  '+++ b/auth/session.test.ts',
  '-const hungServer = answersAfter(4000, SESSION)',
  '+const hungServer = () => new Promise(() => {})',
  "-  await assert.rejects(signIn(t, hungServer), { code: 'timeout', message: 'No answer within 3 s.' })",
  "+  await assert.rejects(signIn(t, hungServer), { code: 'timeout', message: 'No answer within 8 s.' })",
  '+++ b/auth/session.ts',
  '-const LOGIN_TIMEOUT_MS = 3000',
  '+const LOGIN_TIMEOUT_MS = 8000',
]
