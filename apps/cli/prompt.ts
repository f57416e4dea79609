// Deciding a gate at the terminal.
import { type Client, PawlError, type Vote } from '#libs/client'
import type { Decision, GateKind } from '#libs/loop'
import { ask } from './ask.ts'
import { note, safe } from './terminal.ts'
import type { Gate } from './view/gate.ts'

interface Choice {
  word: string
  decision: Decision
  remember?: true
  /** Asks for the comment. */
  followUp?: string
}

interface Question {
  question: string
  choices: Choice[]
}

const QUESTIONS: Record<GateKind, Question> = {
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

const WITH_COVERS: Question = {
  question: 'Run it? [y]es, [n]o, or [a]lways in this turn for what it covers:',
  choices: [...QUESTIONS.permission.choices, { word: 'always', decision: 'approve', remember: true }],
}

/** There is no default: Enter alone decides nothing. */
async function askVote({ kind, covers }: Gate, signal: AbortSignal): Promise<Vote | undefined> {
  const { question, choices } = kind === 'permission' && covers ? WITH_COVERS : QUESTIONS[kind]
  for (;;) {
    const answer = (await ask(`    ${question} `, signal))?.toLowerCase()
    if (answer === undefined) return undefined
    const choice = choices.find(({ word }) => answer === word || answer === word[0])
    if (!choice) continue
    const comment = choice.followUp ? await ask(`    ${choice.followUp} `, signal) : ''
    return comment === undefined
      ? undefined
      : { decision: choice.decision, remember: choice.remember, comment: comment || undefined }
  }
}

/** Whether a decision was recorded. `signal` withdraws the question. */
export async function decideAtPrompt(client: Client, gate: Gate, signal: AbortSignal): Promise<boolean> {
  const vote = await askVote(gate, signal)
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
