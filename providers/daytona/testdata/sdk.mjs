// Daytona's own SDK makes its form of every call that the adapter makes.
import assert from "node:assert/strict";
import { Daytona, DaytonaNotFoundError } from "@daytonaio/sdk";

process.env.DAYTONA_USE_DEPRECATED_POLLING = "true";
const daytona = new Daytona();
const labels = { gitterm_account: "daytona", gitterm_workload: "sandbox" };
const minutesLeft = async (id) => Math.round((new Date((await daytona.get(id)).autoDestroyAt) - Date.now()) / 60_000);

await assert.rejects(new Daytona({ apiKey: "wrong" }).get("any"), { statusCode: 401 });
const box = await daytona.create({
  image: "node:22-bookworm-slim",
  labels: { ...labels },
  resources: { cpu: 2, memory: 2, disk: 3 },
  ttlMinutes: 30,
  autoStopInterval: 30,
  autoDeleteInterval: 0,
});
assert.deepEqual([box.state, box.cpu, box.public], ["started", 2, false]);
assert.equal(await minutesLeft(box.id), 30);

const ran = await box.process.executeCommand('echo "$A $PWD"; echo err >&2; exit 3', "/tmp", { A: "é" }, 60);
assert.deepEqual([ran.exitCode, ran.result], [3, "é /tmp\nerr\n"]);
await assert.rejects(box.process.executeCommand("sleep 600", undefined, undefined, 1), { statusCode: 408 });

const [path, bytes] = ["/home/daytona/a b/file", Buffer.of(0, 255, 13, 10)];
await box.fs.uploadFile(bytes, path);
assert.deepEqual(await box.fs.downloadFile(path), bytes);
await assert.rejects(box.fs.downloadFile("/home/daytona/absent"));

let screen = "";
const onData = (data) => (screen += Buffer.from(data));
const terminal = await box.process.createPty({ id: "shell", cols: 80, rows: 24, envs: { A: "set" }, onData });
await terminal.resize(120, 40);
await terminal.sendInput('until [ "$(stty size)" != "24 80" ]; do sleep 0.05; done; echo "$A $(stty size)"; exit 7\n');
assert.equal((await terminal.wait()).exitCode, 7);
assert.match(screen, /set 40 120/);

const preview = await box.getPreviewLink(3000);
assert.ok(preview.token && preview.url.includes(`3000-${box.id}`));
await box.setTtl(10);
assert.equal(await minutesLeft(box.id), 10);
await box.setLabels({ ...labels, added: "later" });
await box.setAutostopInterval(10);
await box.setAutoDeleteInterval(-1);
await box.stop();
assert.equal(box.state, "stopped");
await box.start();
assert.deepEqual(await box.fs.downloadFile(path), bytes);

await box.createSnapshot("saved");
const copy = await daytona.create({ snapshot: "saved", labels: { ...labels } });
assert.deepEqual(await copy.fs.downloadFile(path), bytes);
const third = await daytona.create({ labels: { ...labels }, autoDeleteInterval: 0 });
const stranger = await daytona.create({ labels: { gitterm_account: "other" } });
const listed = [];
for await (const each of daytona.list({ labels })) listed.push(each.id);
assert.deepEqual(listed, [box.id, copy.id, third.id]);

await third.stop();
await assert.rejects(daytona.get(third.id), DaytonaNotFoundError);
for (const each of [box, copy, stranger]) await each.delete();
await daytona.snapshot.delete(await daytona.snapshot.get("saved"));
await assert.rejects(daytona.snapshot.get("saved"), DaytonaNotFoundError);
