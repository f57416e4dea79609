// Deciding a gate at the terminal.
import { type Client, PawlError, type Vote } from '#libs/client'
import type { Decision, GateKind } from '#libs/loop'
import { ask } from './ask.ts'
import { note, safe } from './terminal.ts'
import type { Gate } from './view/gate.ts'

interface Choice {
  word: string
  decision: Decision
  /** Asks for the comment. */
  followUp?: string
}

const QUESTIONS: Record<GateKind, { question: string; choices: Choice[] }> = {
  permission: {
    question: 'Run it? [y]es, [n]o:',
    choices: [
      { word: 'yes', decision: 'approve' },
      { word: 'no', decision: 'deny', followUp: 'Tell the model why (optional):' },
    ],
  },
  outcome: {
    question: 'It [h]appened, it did not so [r]etry, or [s]kip it:',
    choices: [
      { word: 'happened', decision: 'happened', followUp: 'What was its result? (optional):' },
      { word: 'retry', decision: 'retry' },
      { word: 'skip', decision: 'skip' },
    ],
  },
}

/** There is no default: Enter alone decides nothing. */
async function askVote(kind: GateKind, signal: AbortSignal): Promise<Vote | undefined> {
  const { question, choices } = QUESTIONS[kind]
  for (;;) {
    const answer = (await ask(`    ${question} `, signal))?.toLowerCase()
    if (answer === undefined) return undefined
    const choice = choices.find(({ word }) => answer === word || answer === word[0])
    if (!choice) continue
    const comment = choice.followUp ? await ask(`    ${choice.followUp} `, signal) : ''
    return comment === undefined ? undefined : { decision: choice.decision, comment: comment || undefined }
  }
}

/** Whether a decision was recorded. `signal` withdraws the question. */
export async function decideAtPrompt(client: Client, gate: Gate, signal: AbortSignal): Promise<boolean> {
  const vote = await askVote(gate.kind, signal)
  if (!vote) return false
  try {
    // With the revision, a yes cannot land on arguments that were corrected after they were shown.
    await client.decide(gate.id, { ...vote, revision: gate.revision })
    return true
  } catch (error) {
    if (!(error instanceof PawlError)) throw error
    note(`    ${safe(error.message)}`)
    return false
  }
}
