// An event as Redis holds it: `VERSION COMMIT [at, turn, actor, job, fact]`. Its place in the list is its `seq`.
import { type Fact, Refusal, type TaskEvent } from '#libs/loop'

const FORMAT_VERSION = '1'

export class NewerFormat extends Refusal {
  constructor(version: string) {
    super(
      'unavailable',
      `This task is stored in format ${version}, and this process reads ${FORMAT_VERSION}. Upgrade it.`,
    )
  }
}

export function encode({ seq, at, turn, actor, job, ...fact }: TaskEvent, commit: string): string {
  const logged = fact.type === 'tool.finished' ? { ...fact, whole: undefined } : fact
  return `${FORMAT_VERSION} ${commit} ${JSON.stringify([at, turn, actor, job ?? null, logged])}`
}

export const commitOf = (entry: string): string | undefined => entry.split(' ', 2)[1]

export function decode(entry: string, seq: number): { event: TaskEvent; commit: string } {
  const [version = '', commit = ''] = entry.split(' ', 2)
  if (version !== FORMAT_VERSION) throw new NewerFormat(version)
  const json = entry.slice(version.length + commit.length + 2)
  const [at, turn, actor, job, fact] = JSON.parse(json) as [number, number, string, number | null, Fact]
  return { event: { ...fact, seq, at, turn, actor, job: job ?? undefined }, commit }
}
