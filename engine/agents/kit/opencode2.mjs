// Runs beside OpenCode 2's server: counts the sessions at work, and interrupts them at the limit.
import { setTimeout as sleep } from "node:timers/promises";
import { call } from "./server.mjs";
import { refusal, report } from "./meter.mjs";

const reported = new Map();

async function look() {
  // The list has the latest sessions first, so it shows a turn too short to be seen at work.
  const [active, latest] = await Promise.all([call("/api/session/active"), call("/api/session?limit=50")]);
  for (const { id, cost } of latest.data) {
    if (reported.get(id) !== cost) report(id, cost);
    reported.set(id, cost);
  }
  const working = Object.keys(active.data);
  const why = working.length > 0 && refusal();
  if (why) {
    console.error(why);
    await Promise.all(working.map((id) => call(`/api/session/${id}/interrupt`, "POST")));
  }
  return working.length > 0;
}

for (;;) await sleep((await look().catch(() => false)) ? 100 : 500);
