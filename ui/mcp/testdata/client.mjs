// Calls every tool through the official TypeScript client, which checks each
// message and each structured result against its schema.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { PROGRAM, CHECKOUT, ERA, HOME } = process.env;
const client = new Client(
  { name: "typescript", version: "1" },
  { capabilities: { elicitation: { form: {} }, roots: {} }, versionNegotiation: { mode: ERA === "modern" ? "auto" : "legacy" } },
);
const questions = [];
client.setRequestHandler("elicitation/create", ({ params }) => {
  questions.push(params.message);
  return { action: "accept", content: { decision: "once" } };
});
client.setRequestHandler("roots/list", () => ({ roots: [{ uri: pathToFileURL(CHECKOUT).href }] }));
const faults = [];
client.onerror = (error) => faults.push(error.message);
// The server starts outside the checkout, so only the root can lead it there.
await client.connect(new StdioClientTransport({ command: PROGRAM, args: ["mcp"], cwd: HOME, env: process.env }));
assert.equal(client.getProtocolEra(), ERA);

const { tools } = await client.listTools();
const called = new Set();
async function call(verb, args, options) {
  const result = await client.callTool({ name: `sandbox_${verb}`, arguments: args }, options);
  const text = result.content[0].text;
  assert.ok(!result.isError, `${verb}: ${text}`);
  called.add(`sandbox_${verb}`);
  return { text, ...result.structuredContent };
}

const { sandboxId } = await call("create", { name: "typescript", lifetimeMinutes: 10 });
assert.match(questions[0], /Charged to/);
assert.ok((await call("list", {})).text.includes(sandboxId));
assert.equal((await call("sync", { sandboxId })).files, 1);

const { jobId, exitCode, untrustedLog } = await call("exec", { sandboxId, command: "tr a-z A-Z <hello.txt | tee loud.txt" });
assert.deepEqual([exitCode, untrustedLog], [0, "HELLO\n"]);
assert.equal((await call("job", { sandboxId, jobId, offset: 1, limit: 3 })).untrustedLog, "ELL");

const { localPath } = await call("artifact", { sandboxId, jobId, path: "loud.txt" });
await call("apply", { sandboxId, artifactPath: localPath, target: "out/loud.txt" });
assert.equal(readFileSync(`${CHECKOUT}/out/loud.txt`, "utf8"), "HELLO\n");

const serve = `perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalPort => 8000, Listen => 5) or die;
  while ($c = $s->accept) { while (<$c>) { last if /^\\r?$/ } print $c "HTTP/1.0 200 OK\\r\\n\\r\\nup"; close $c }'`;
const preview = await call("preview", { sandboxId, port: 8000, command: serve, localProxy: true });
assert.ok(preview.ready && !preview.public);
assert.match(preview.text, /http:\/\/\S+\.localhost:\d+/);

// The wait reports progress, and returns when another call ends the job.
let cancelling;
const onprogress = () => (cancelling ??= call("job", { sandboxId, jobId: preview.jobId, cancel: true }));
assert.equal((await call("job", { sandboxId, jobId: preview.jobId, waitSeconds: 300 }, { onprogress })).status, "cancelled");
await cancelling;

const [, snapshotId] = (await call("snapshot", { action: "save", sandboxId, label: "ready" })).text.match(/snapshot (\S+)/);
await call("snapshot", { action: "delete", snapshotId });
await call("destroy", { sandboxId });
await client.close();

assert.deepEqual([...called].sort(), tools.map((tool) => tool.name).sort());
// The client handles a notification after a result that arrived together with it.
assert.deepEqual(faults.filter((fault) => !fault.includes("unknown token")), []);
console.log(`called ${called.size} tools`);
