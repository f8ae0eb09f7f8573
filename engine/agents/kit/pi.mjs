// A pi extension: counts each reply's cost, and stops turns and prompts at the limit.
import { add, refusal } from "./meter.mjs";

export default function (pi) {
  const refuse = (context) => {
    const why = refusal();
    if (why && context.hasUI) context.ui.notify(why, "error");
    else if (why) console.error(why);
    return why;
  };
  pi.on("message_end", ({ message }, context) => {
    if (message.role === "assistant") add(context.sessionManager.getSessionId(), message.usage?.cost?.total);
  });
  pi.on("turn_start", (_, context) => {
    if (refuse(context)) context.abort();
  });
  pi.on("input", (_, context) => ({ action: refuse(context) ? "handled" : "continue" }));
}
