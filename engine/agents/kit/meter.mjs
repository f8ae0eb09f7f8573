// The ledger of model cost, kept inside the sandbox so that the limit holds while no
// sandbar is running. A file in cost/ holds a session's total and its last report;
// limit holds the limit, or 0, and the total at which counting last began again.
import { mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const state = fileURLToPath(new URL("..", import.meta.url));
const ledger = join(state, "cost");
mkdirSync(ledger, { recursive: true });

function numbers(file) {
  try {
    const [first, second] = readFileSync(file, "utf8").split(" ").map(Number);
    return [first || 0, second || 0];
  } catch {
    return [0, 0];
  }
}

function update(session, change) {
  const file = join(ledger, String(session).replace(/[^\w-]/g, "_"));
  const draft = join(state, `cost.${process.pid}`);
  writeFileSync(draft, change(...numbers(file)).join(" ") + "\n");
  renameSync(draft, file);
}

// add counts one step. A model without a price reports 0, which is not a cost.
export function add(session, usd) {
  if (usd > 0) update(session, (total) => [total + usd, 0]);
}

// report counts a session's running total, which starts again when some agents resume.
export function report(session, usd) {
  if (usd > 0) update(session, (total, last) => [total + (usd >= last ? usd - last : usd), usd]);
}

// Where a deadline deletes the sandbox, a client touches the lease while it copies the work home.
const leaseMinutes = 5;

// refusal says why no more model work may be done, if so.
export function refusal() {
  const lease = statSync(join(state, "lease"), { throwIfNoEntry: false });
  if (lease && Date.now() - lease.mtimeMs > leaseMinutes * 60_000) {
    return "sandbar: no client has been here to copy the work, which this sandbox's deadline would delete. Go on with: sandbar agent run";
  }
  const [limit, before] = numbers(join(state, "limit"));
  if (!limit) return;
  const spent = readdirSync(ledger).reduce((sum, name) => sum + numbers(join(ledger, name))[0], 0) - before;
  if (spent >= limit - 1e-9) {
    return `sandbar: the cost limit is reached ($${spent.toFixed(2)} of $${limit.toFixed(2)}). Raise it with: sandbar agent limit USD`;
  }
}
