// Claude Code tells only its status line what a session has cost. As that command, this
// counts the cost and then runs the user's own; as a hook, it stops work at the limit.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { refusal, report } from "./meter.mjs";

const input = readFileSync(0, "utf8");
const session = JSON.parse(input);

function ownStatusLine(file) {
  try {
    return JSON.parse(readFileSync(file, "utf8")).statusLine?.command;
  } catch {
    return undefined;
  }
}

if (process.argv[2] === "status") {
  report(session.session_id, session.cost?.total_cost_usd);
  const project = `${session.workspace?.project_dir}/.claude`;
  const files = [`${project}/settings.local.json`, `${project}/settings.json`, `${process.env.HOME}/.claude/settings.json`];
  const own = files.map(ownStatusLine).find(Boolean);
  if (own) spawnSync(own, { shell: true, input, stdio: ["pipe", "inherit", "inherit"] });
  else console.log(refusal() ?? "");
} else {
  const why = refusal();
  if (why) console.log(JSON.stringify({ continue: false, stopReason: why }));
}
