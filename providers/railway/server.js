// The command server of a Railway sandbox. It speaks Gitterm's protocol, and also
// passes WebSockets to previews. The source travels in a service variable, where
// Railway would expand a dollar sign before two braces, so it has no templates.
"use strict";
const { spawn } = require("node:child_process");
const { createHash, timingSafeEqual } = require("node:crypto");
const fs = require("node:fs/promises");
const http = require("node:http");
const net = require("node:net");
const path = require("node:path");
const { pipeline } = require("node:stream");

const MAX_BODY = 32 << 20;
const MAX_OUTPUT = 16 << 20;
const MAX_TIMER = 2 ** 31 - 1;
const KILLED = 137;
// Dev servers that listen on "localhost" take either address.
const LOOPBACK = {
  host: "localhost",
  autoSelectFamily: true,
  lookup: (_name, options, done) => {
    const all = [{ address: "127.0.0.1", family: 4 }, { address: "::1", family: 6 }];
    process.nextTick(() => (options.all ? done(null, all) : done(null, all[0].address, 4)));
  },
};

const ownPort = Number(process.env.PORT || 8080);
const token = process.env.GITTERM_EXEC_TOKEN;
delete process.env.GITTERM_EXEC_TOKEN;
delete process.env.GITTERM_EXEC_SERVER;

function authorized(request) {
  const digest = (text) => createHash("sha256").update(text).digest();
  return Boolean(token) && timingSafeEqual(digest(request.headers["x-gitterm-token"] || ""), digest(token));
}

// The port that a preview request asks for, or 0 when it is not one we may reach.
function previewPort(request) {
  const port = Number(request.headers["x-gitterm-port"]);
  return Number.isInteger(port) && port > 0 && port < 65536 && port !== ownPort ? port : 0;
}

// The request's headers as a flat list of names and values, without ours.
function appHeaders({ rawHeaders }) {
  return rawHeaders.filter((_, i) => !/^x-gitterm-(token|port)$/i.test(rawHeaders[i - (i % 2)]));
}

function reply(response, status, body = "", type = "text/plain") {
  if (response.headersSent) return response.destroy();
  response.writeHead(status, { "content-type": type, "content-length": Buffer.byteLength(body) }).end(body);
}

async function readBody(request) {
  const chunks = [];
  let size = 0;
  for await (const chunk of request) {
    if ((size += chunk.length) > MAX_BODY) {
      request.socket.destroy();
      throw new Error("body too large");
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function run({ command, cwd, env, timeoutMs }) {
  if (typeof command !== "string") throw new Error("no command");
  const child = spawn("sh", ["-c", command], {
    cwd: cwd || process.env.HOME || "/",
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
  let room = MAX_OUTPUT;
  const collect = (stream) => {
    const chunks = [];
    stream?.on("data", (chunk) => {
      if (room > 0) chunks.push(chunk.subarray(0, room));
      room -= chunk.length;
    });
    return () => Buffer.concat(chunks).toString();
  };
  const stdout = collect(child.stdout);
  const stderr = collect(child.stderr);
  return new Promise((resolve) => {
    const timer = setTimeout(() => {
      try {
        process.kill(-child.pid, "SIGKILL");
      } catch {
        // The group has ended, and something outside it holds the pipes.
      }
      child.stdout.destroy();
      child.stderr.destroy();
    }, Math.min(timeoutMs || 60000, MAX_TIMER));
    const finish = (exitCode) => {
      clearTimeout(timer);
      resolve({ exitCode, stdout: stdout(), stderr: stderr() });
    };
    child.on("error", (error) => finish(error.errno));
    child.on("close", (code) => finish(code ?? KILLED));
  });
}

async function sendFile(response, name) {
  const file = await fs.open(name);
  if ((await file.stat()).isDirectory()) {
    await file.close();
    throw new Error("not a file");
  }
  response.writeHead(200, { "content-type": "application/octet-stream" });
  pipeline(file.createReadStream({ highWaterMark: 1 << 20 }), response, () => {});
}

function proxy(request, response, port) {
  const options = { ...LOOPBACK, port, method: request.method, path: request.url, headers: appHeaders(request) };
  const upstream = http.request(options, (answer) => {
    try {
      response.writeHead(answer.statusCode, answer.rawHeaders).flushHeaders();
    } catch {
      // An app's malformed status must not end this server, and the sandbox with it.
      return reply(response, 502);
    }
    pipeline(answer, response, () => {});
  });
  upstream.on("error", () => reply(response, 502));
  response.on("close", () => upstream.destroy());
  request.pipe(upstream);
}

function tunnel(request, client, head) {
  client.on("error", () => client.destroy());
  const port = previewPort(request);
  if (!port || !authorized(request)) return client.destroy();
  const app = net.connect({ ...LOOPBACK, port });
  const headers = appHeaders(request).map((text, i) => text + (i % 2 ? "\r\n" : ": "));
  app.write(request.method + " " + request.url + " HTTP/1.1\r\n" + headers.join("") + "\r\n", "latin1");
  app.write(head);
  pipeline(client, app, () => {});
  pipeline(app, client, () => {});
}

async function route(request, response) {
  const [, target, query] = request.url.match(/^([^?]*)\??(.*)$/s);
  const preview = "x-gitterm-port" in request.headers;
  if (target === "/healthz" && !preview) return reply(response, 200, "ok");
  if (!authorized(request)) return reply(response, 401);
  // A preview request with a bad port must never fall through to the commands.
  if (preview) return previewPort(request) ? proxy(request, response, previewPort(request)) : reply(response, 502);

  const call = request.method + " " + target;
  if (call === "POST /run") {
    const result = await run(JSON.parse(await readBody(request)));
    return reply(response, 200, JSON.stringify(result), "application/json");
  }
  const name = new URLSearchParams(query).get("path") || "";
  if (call === "PUT /file" && path.isAbsolute(name)) {
    const content = await readBody(request);
    await fs.mkdir(path.dirname(name), { recursive: true });
    await fs.writeFile(name, content);
    return reply(response, 200, "ok");
  }
  if (call === "GET /file" && path.isAbsolute(name)) {
    return sendFile(response, name).catch((error) => reply(response, ["ENOENT", "ENOTDIR"].includes(error.code) ? 404 : 500));
  }
  reply(response, 404);
}

const server = http.createServer((request, response) => route(request, response).catch(() => reply(response, 500)));
// Longer than a proxy keeps an idle connection, so that none closes under a request.
server.keepAliveTimeout = 20 * 60 * 1000;
server.requestTimeout = 0;
server.on("upgrade", tunnel);
// With no host, Node listens on :: for both families, or on 0.0.0.0 without IPv6.
server.listen(ownPort);
process.on("SIGTERM", () => process.exit());
