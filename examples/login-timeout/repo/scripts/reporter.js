// Failures and a count. It prints no durations, so the same outcome always reads the same.
export default async function* report(events) {
  let [passed, total] = [0, 0]
  for await (const { type, data } of events) {
    if (type === 'test:pass') passed++
    if (type === 'test:pass' || type === 'test:fail') total++
    if (type === 'test:fail') yield `FAIL ${data.name}\n  ${data.details.error.message}\n`
    if (type === 'test:stderr') yield data.message
  }
  yield `${passed} of ${total} tests passed\n`
}
