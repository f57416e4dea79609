// The scripted model, behind a network that breaks some of its replies.
import { text as readText } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { request as send } from 'undici'
import { type ScriptedReply, type ScriptedRequest, startScriptedModel } from '#libs/model'
import type { Random } from '../random.ts'
import type { RunRecord } from '../record.ts'
import { listen } from '../rig/machine.ts'
import { type Brief, stepsIn } from './workload.ts'

const BREAKS = ['model stream cut', 'model stream stalled', 'model 5xx'] as const
/** Each comes once in so many replies. */
const BREAK_ODDS = 30

/** A reply says which step it is for, so a log shows whether each step has exactly one. */
export const replyText = (step: number): string => `Reply ${step}.`

function reply({ messages, step }: ScriptedRequest): ScriptedReply {
  const briefs = messages.filter(({ role, content }) => role === 'user' && content.startsWith('{'))
  const steps = briefs.flatMap(({ content }) => stepsIn(JSON.parse(content) as Brief))
  return { text: replyText(step), calls: steps[messages.filter(({ calls }) => calls.length > 0).length] }
}

/** `malformed` fills with the requests that a strict provider would refuse. */
export async function startModel(
  seeded: Random,
  calm: number,
  record: RunRecord,
): Promise<{ url: string; malformed: string[] }> {
  const model = await startScriptedModel(reply)
  const brokenOnce = new Set<string>()
  const url = await listen(async (request, response) => {
    const body = await readText(request)
    const { messages } = JSON.parse(body) as { messages: { content: string }[] }
    const subject = `${messages[1]?.content} ${messages.length}`
    const random = seeded.about(subject)
    const fault = brokenOnce.has(subject) ? undefined : BREAKS[random.below(BREAK_ODDS * calm)]
    if (fault) brokenOnce.add(subject)
    const answer = await send(`${model.url}/chat/completions`, { method: 'POST', body })
    const stream = await answer.body.text()
    await sleep(random.below(150))
    if (response.destroyed) return undefined
    if (fault) record.fault(fault)
    if (fault === 'model 5xx') return response.writeHead(503).end()
    response.writeHead(answer.statusCode, { 'content-type': answer.headers['content-type'] })
    if (!fault) return response.end(stream)
    const part = stream.slice(0, random.below(stream.lastIndexOf('"finish_reason"')))
    return response.write(part, () => fault === 'model stream cut' && response.destroy())
  })
  return { url, malformed: model.faults }
}
