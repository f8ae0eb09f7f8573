const codes = { WELCOME: 0.1, STAFF: 0.25 }

export function subtotal(items) {
  return items.reduce((sum, item) => sum + item.cents * item.count, 0)
}

export function discount(cents, code) {
  return Math.floor(cents * (codes[code] ?? 0))
}

export function tax(cents) {
  return Math.round(cents * 0.19)
}

export function total(items, code) {
  const net = subtotal(items) - discount(subtotal(items), code)
  return net + tax(net)
}
