// An OpenCode plugin: counts each step's cost, and fails the next request at the limit.
import { add, refusal } from "./meter.mjs";

// A fork repeats old steps in a session that has not asked a model anything yet.
const asking = new Set();
const counted = new Set();

export const SandbarMeter = async () => ({
  "chat.params": async ({ sessionID }) => {
    const why = refusal();
    if (why) throw new Error(why);
    asking.add(sessionID);
  },
  event: async ({ event }) => {
    const part = event.type === "message.part.updated" && event.properties.part;
    if (part?.type === "step-finish" && asking.has(part.sessionID) && !counted.has(part.id)) {
      counted.add(part.id);
      add(part.sessionID, part.cost);
    }
  },
});
