// E2B's own SDK makes every call that the adapter makes.
import assert from "node:assert/strict";
import { AuthenticationError, CommandExitError, NotFoundError, Sandbox, TimeoutError } from "e2b";

const minute = 60_000;
const minutesLeft = async (id) => Math.round(((await Sandbox.getInfo(id)).endAt - Date.now()) / minute);
const metadata = { gitterm_account: "e2b", gitterm_workload: "sandbox" };
const options = { metadata, timeoutMs: 30 * minute, network: { allowPublicTraffic: false } };

await assert.rejects(Sandbox.create({ apiKey: process.env.E2B_API_KEY + "0" }), AuthenticationError);
const box = await Sandbox.create("base", options);
const id = box.sandboxId;
assert.ok(box.trafficAccessToken);
assert.match(box.getHost(3000), new RegExp(`^3000-${id}\\.localhost`));
assert.deepEqual((await box.getInfo()).metadata, metadata);
assert.equal(await minutesLeft(id), 30);

const ran = await box.commands.run('echo "$A $PWD"; echo err >&2', { envs: { A: "é" }, cwd: "/tmp" });
assert.deepEqual([ran.exitCode, ran.stdout, ran.stderr], [0, "é /tmp\n", "err\n"]);
await assert.rejects(box.commands.run("exit 3"), (e) => e instanceof CommandExitError && e.exitCode === 3);
await assert.rejects(box.commands.run("sleep 600", { timeoutMs: 300 }), TimeoutError);
const reader = await box.commands.run("head -n1", { background: true, stdin: true });
await box.commands.sendStdin(reader.pid, "typed\n");
assert.equal((await reader.wait()).stdout, "typed\n");
const sleeper = await box.commands.run("sleep 600", { background: true });
assert.equal(await sleeper.kill(), true);
await assert.rejects(sleeper.wait(), (e) => e.exitCode === -1);

const bytes = Uint8Array.of(0, 255, 13, 10);
await box.files.write("/home/user/a b/é", bytes.buffer);
assert.deepEqual(await box.files.read("a b/é", { format: "bytes" }), bytes);
await assert.rejects(box.files.read("absent"), NotFoundError);

let screen = "";
const terminal = await box.pty.create({ cols: 80, rows: 24, onData: (data) => (screen += Buffer.from(data)) });
await box.pty.resize(terminal.pid, { cols: 120, rows: 40 });
await box.pty.sendInput(terminal.pid, Buffer.from('until [ "$(stty size)" != "24 80" ]; do sleep 0.05; done; stty size; exit\n'));
await terminal.wait();
assert.match(screen, /40 120/);
assert.ok((await box.getMetrics())[0].memUsed > 0);

await box.setTimeout(10 * minute);
assert.equal(await minutesLeft(id), 10);
await Sandbox.connect(id, { timeoutMs: minute });
assert.equal(await minutesLeft(id), 10);
const { snapshotId } = await box.createSnapshot({ name: "saved" });
await box.pause();
assert.equal((await Sandbox.getInfo(id)).state, "paused");

const copy = await Sandbox.create(snapshotId, options);
assert.deepEqual(await copy.files.read("a b/é", { format: "bytes" }), bytes);
const third = await Sandbox.create(options);
const stranger = await Sandbox.create({ metadata: { gitterm_account: "other" } });
const listed = [];
for (const pages = Sandbox.list({ query: { metadata, state: ["running", "paused"] } }); pages.hasNext; ) {
  listed.push(...(await pages.nextItems()).map((item) => item.sandboxId));
}
assert.deepEqual(listed, [third.sandboxId, copy.sandboxId, id]);

await Sandbox.connect(id, { timeoutMs: 20 * minute });
assert.equal(await minutesLeft(id), 20);
for (const each of [box, copy, third, stranger]) assert.equal(await each.kill(), true);
assert.equal(await Sandbox.kill(id), false);
await assert.rejects(Sandbox.getInfo(id), NotFoundError);
assert.equal(await Sandbox.deleteSnapshot(snapshotId), true);
assert.equal(await Sandbox.deleteSnapshot(snapshotId), false);
