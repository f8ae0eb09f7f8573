// ask.mjs ready PATH PID waits for the server. ask.mjs busy PATH RETRIES FOLDER...
// prints how many sessions are at work, apart from those that only wait or retry.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { call } from "./server.mjs";

const [question, path, number, ...folders] = process.argv.slice(2);

async function awaitReady() {
  // A request that arrives while the server starts may never be answered.
  for (let patience = 200; process.uptime() < 180; await sleep(20)) {
    try {
      return await call(path, "GET", patience);
    } catch (error) {
      if (error.name === "AbortError") patience += 100;
    }
    if (!existsSync(`/proc/${number}/cwd`)) break;
  }
  process.exit(1);
}

if (question === "ready") {
  await awaitReady();
} else {
  const busy = new Set();
  for (const folder of folders) {
    const where = `?directory=${encodeURIComponent(folder)}`;
    const sessions = await call(path + where);
    const waiting = await Promise.all(["/question", "/permission"].map((list) => call(list + where).catch(() => [])));
    for (const [id, status] of Object.entries(sessions.data ?? sessions)) {
      const stuck = status.attempt > Number(number) || waiting.flat().some((request) => request?.sessionID === id);
      if (status.type !== "idle" && !stuck) busy.add(id);
    }
  }
  console.log(busy.size);
}
