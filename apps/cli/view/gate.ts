import type { Approval } from '#libs/client'
import { command, indented, oneLine, paint, safe } from '../terminal.ts'

/** An `approval.requested` event has this much. The rest is for keys that may read approvals. */
export type Gate = Pick<Approval, 'id' | 'kind' | 'tool' | 'args'> & Partial<Approval>

/** Nothing is cut, since a person decides on what they see here. */
export function gateCard({
  kind,
  tool,
  args,
  preview,
  reason,
  quorum = 1,
  decisions = [],
  approvers,
  covers,
}: Gate): string {
  const question = kind === 'outcome' ? 'began, and nobody knows how it ended' : 'needs approval'
  const votes = decisions.map(({ by }) => by)
  const details = [
    ...Object.entries(args).map(([name, value]) => `${oneLine(name)}: ${JSON.stringify(value)}`),
    ...(preview ? [preview.trimEnd().replace(/^/gm, '│ ')] : []),
    ...(covers ? [`It covers ${covers.join(', ')}.`] : []),
    ...(reason ? [reason] : []),
    ...(approvers ? [`Only ${approvers.join(', ')} may decide.`] : []),
    ...(quorum > 1 ? [`Approved by ${votes.length} of ${quorum}${votes.length ? `: ${votes.join(', ')}` : ''}.`] : []),
  ]
  const heading = paint('yellow', `  ? ${oneLine(tool)} ${question}`)
  return [heading, ...details.map((detail) => indented(safe(detail), '    '))].join('\n')
}

export function gateCommands({ id, kind }: Gate): string {
  const choices =
    kind === 'outcome'
      ? [`resolve ${id} happened`, `resolve ${id} retry`, `resolve ${id} skip`]
      : [`approve ${id}`, `deny ${id} --comment "why not"`]
  return choices.map((words) => `    ${command(oneLine(words))}`).join('\n')
}

export const gateNotice = (gate: Gate): string => `${gateCard(gate)}\n\n${gateCommands(gate)}`
