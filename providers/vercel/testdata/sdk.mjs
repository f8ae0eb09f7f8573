// Vercel's own SDK, which validates every reply, makes each HTTP call that the adapter makes.
import assert from "node:assert/strict";
import { Sandbox, Snapshot } from "@vercel/sandbox";

const { apiUrl, teamId, projectId } = JSON.parse(process.env.FIELDS);
const realFetch = globalThis.fetch;
// No variable redirects the SDK.
globalThis.fetch = (url, { dispatcher, ...init } = {}) => {
  assert.match(String(url), /^https:\/\/vercel\.com\/api\//);
  return realFetch(String(url).replace("https://vercel.com/api", apiUrl), init);
};

const minute = 60_000;
const account = { token: process.env.VERCEL_TOKEN, teamId, projectId };
const tags = { gitterm_account: "vercel" };
const options = { ...account, tags, timeout: 30 * minute, persistent: false };
const hasStatus = (status) => (error) => error.response.status === status;

await assert.rejects(Sandbox.create({ ...options, token: "wrong" }), hasStatus(403));
await assert.rejects(Sandbox.create({ ...options, tags: { a: "", b: "", c: "", d: "", e: "", f: "" } }), hasStatus(400));
const box = await Sandbox.create({ ...options, name: "first", runtime: "node24", resources: { vcpus: 4 } });
const look = () => Sandbox.get({ ...account, name: "first" });
assert.deepEqual([box.status, box.vcpus, box.memory, box.tags], ["running", 4, 8192, tags]);

const ran = await box.runCommand({ cmd: "sh", args: ["-c", 'echo "$A $PWD"; echo err >&2; exit 3'], cwd: "/tmp", env: { A: "é" } });
assert.deepEqual([ran.exitCode, await ran.stdout(), await ran.stderr()], [3, "é /tmp\n", "err\n"]);
assert.equal((await box.runCommand({ cmd: "sleep", args: ["600"], timeoutMs: 300 })).exitCode, 137);

const [path, content] = ["/home/vercel-sandbox/a b/é", Buffer.of(0, 255, 13, 10)];
await box.writeFiles([{ path, content }]);
assert.deepEqual(await box.readFileToBuffer({ path }), content);
assert.equal(await box.readFileToBuffer({ path: "absent" }), null);
assert.match((await box.openInteractive()).url, /^ws:/);

await box.update({ ports: [3000], timeout: 40 * minute });
assert.match((await look()).domain(3000), /-3000\./);
assert.equal(Math.round(((await look()).expiresAt - Date.now()) / minute), 40);

await box.update({ persistent: true });
const { snapshotId } = await box.snapshot({ expiration: 0 });
await box.update({ currentSnapshotId: snapshotId });
assert.equal((await look()).status, "stopped");
// The SDK resumes a stopped sandbox when it gets 410.
assert.deepEqual(await box.readFileToBuffer({ path }), content);

const copy = await Sandbox.create({ ...options, name: "copy", source: { type: "snapshot", snapshotId } });
assert.deepEqual(await copy.readFileToBuffer({ path }), content);
const third = await Sandbox.create({ ...options, name: "third" });
const stranger = await Sandbox.create({ ...options, tags: { gitterm_account: "other" } });
await third.stop();
const listed = [];
for await (const each of await Sandbox.list({ ...account, tags })) listed.push(`${each.name} ${each.status}`);
assert.deepEqual(listed, ["third stopped", "copy running", "first running"]);

for (const each of [box, copy, third, stranger]) await each.delete();
await assert.rejects(look(), hasStatus(404));
await (await Snapshot.get({ ...account, snapshotId })).delete();
assert.equal((await Snapshot.get({ ...account, snapshotId })).status, "deleted");
