const LOGIN_TIMEOUT_MS = 3000

const REFUSALS = new Map([
  [401, 'wrong_password'],
  [423, 'locked'],
])

export class LoginError extends Error {
  constructor(code, message) {
    super(message)
    this.code = code
  }
}

export async function login(authenticate, user, password) {
  if (!user || !password) throw new LoginError('incomplete', 'Give a user name and a password.')
  const reply = await withTimeout(authenticate({ user: user.trim().toLowerCase(), password }))
  if (reply.status !== 200) throw new LoginError(REFUSALS.get(reply.status) ?? 'unavailable', 'Could not sign in.')
  return { token: reply.token, expiresAt: Date.now() + reply.expiresIn * 1000 }
}

export const isActive = (session) => Date.now() < session.expiresAt

function withTimeout(reply) {
  return new Promise((resolve, reject) => {
    const giveUp = () => reject(new LoginError('timeout', `No answer within ${LOGIN_TIMEOUT_MS / 1000} s.`))
    const timer = setTimeout(giveUp, LOGIN_TIMEOUT_MS)
    reply.then(resolve, reject).finally(() => clearTimeout(timer))
  })
}
