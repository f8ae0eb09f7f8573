// Calls the agent's server, from inside its sandbox and past any proxy.
import { Agent, request } from "node:http";

const agent = new Agent();

export function call(path, method = "GET", timeout = 30_000) {
  const auth = `${process.env.OPENCODE_SERVER_USERNAME}:${process.env.OPENCODE_SERVER_PASSWORD}`;
  const options = { agent, host: "127.0.0.1", port: process.env.SANDBAR_AGENT_PORT, path, method, auth, signal: AbortSignal.timeout(timeout) };
  return new Promise((resolve, reject) => request(options, resolve).on("error", reject).end()).then(async (response) => {
    const body = Buffer.concat(await response.toArray());
    if (response.statusCode >= 300) throw new Error(`${path}: status ${response.statusCode}`);
    return JSON.parse(body.toString() || "null");
  });
}
