import { equal } from 'node:assert/strict'
import { afterEach, describe, it } from 'node:test'
import { setTimeout } from 'node:timers/promises'
import { discount, subtotal, tax, total } from '../src/cart.js'

const tea = { cents: 450, count: 2 }
const pot = { cents: 2499, count: 1 }

afterEach(() => setTimeout(180))

describe('cart', () => {
  it('is free when empty', () => equal(subtotal([]), 0))
  it('multiplies by the count', () => equal(subtotal([tea]), 900))
  it('adds up its items', () => equal(subtotal([tea, pot]), 3399))
})

describe('discount codes', () => {
  it('gives new customers 10%', () => equal(discount(900, 'WELCOME'), 90))
  it('gives no discount for an unknown code', () => equal(discount(900, 'NOPE'), 0))
  it('rounds a discount to the nearest cent', () => equal(discount(2499, 'STAFF'), 625))
})

describe('checkout', () => {
  it('charges 19% tax', () => equal(tax(1000), 190))
  it('taxes what is left after the discount', () => equal(total([tea], 'WELCOME'), 964))
  it('charges the full price without a code', () => equal(total([pot]), 2974))
})
