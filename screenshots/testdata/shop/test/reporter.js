const paint = (code, text) => `\x1b[${code}m${text}\x1b[0m`

export default async function* report(events) {
  let passed = 0
  let failed = 0
  for await (const { type, data } of events) {
    if (type === 'test:start' && data.nesting === 0) {
      yield `${paint(1, data.name)}\n`
    } else if (type === 'test:pass' && data.nesting > 0) {
      passed++
      yield `  ${paint(32, '✓')} ${data.name}\n`
    } else if (type === 'test:fail' && data.nesting > 0) {
      failed++
      const { expected, actual } = data.details.error.cause
      yield `  ${paint(31, `✗ ${data.name}`)}\n      expected ${paint(32, expected)}, got ${paint(31, actual)}\n`
    }
  }
  yield `\n${paint('1;31', `${failed} failed`)}, ${paint('1;32', `${passed} passed`)}\n`
}
