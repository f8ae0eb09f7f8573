// Drives the emulator with the real tRPC client, one call at a time and in batches.
import assert from "node:assert/strict";
import { createTRPCClient, httpBatchLink, httpLink, TRPCClientError } from "@trpc/client";

const connect = (link, token = process.env.TOKEN) =>
  createTRPCClient({ links: [link({ url: `${process.env.SERVER}/trpc`, headers: { authorization: `Bearer ${token}` } })] });

const fails = (call, code, httpStatus, number) =>
  assert.rejects(call, (error) => {
    assert.ok(error instanceof TRPCClientError);
    assert.deepEqual([error.data.code, error.data.httpStatus, error.shape.code], [code, httpStatus, number]);
    return true;
  });

for (const [name, link] of Object.entries({ single: httpLink, batch: httpBatchLink })) {
  const { agent, sandbox, workspace } = connect(link);
  assert.equal((await agent.me.query()).plan, "pro");

  const input = { lifetimeMinutes: 5, name, metadata: { gitterm_purpose: "tests" }, idempotencyKey: name };
  const made = await sandbox.create.mutate(input);
  const sandboxId = made.id;
  assert.equal(made.status, "running");
  assert.equal(Date.parse(made.expiresAt) - Date.parse(made.createdAt), 5 * 60_000);
  assert.equal((await sandbox.create.mutate(input)).id, sandboxId);

  const path = "/home/user/new/file";
  const contentBase64 = Buffer.from([0, 255, 10]).toString("base64");
  await sandbox.writeFile.mutate({ sandboxId, path, contentBase64 });
  assert.deepEqual(await sandbox.readFile.mutate({ sandboxId, path }), { contentBase64 });
  assert.deepEqual(
    await sandbox.run.mutate({ sandboxId, command: 'wc -c <file; echo "$A" >&2; exit 3', cwd: "/home/user/new", env: { A: "é" } }),
    { exitCode: 3, stdout: "3\n", stderr: "é\n" },
  );
  assert.match((await sandbox.preview.mutate({ sandboxId, port: 3000 })).gittermUrl, /^http:\/\/3000-/);

  // As a batch, these share one request whose status is 207.
  const [listed, offered] = await Promise.all([
    sandbox.list.query(),
    sandbox.providers.query(),
    fails(sandbox.get.query({ sandboxId: "00000000-0000-4000-8000-000000000000" }), "NOT_FOUND", 404, -32004),
  ]);
  assert.deepEqual([listed.map((row) => row.id), offered.default], [[sandboxId], "gitterm"]);

  await fails(sandbox.create.mutate({ lifetimeMinutes: 1441 }), "BAD_REQUEST", 400, -32600);
  await fails(sandbox.create.mutate({ lifetimeMinutes: 5, name: null }), "BAD_REQUEST", 400, -32600);
  await fails(sandbox.readFile.query({ sandboxId, path }), "METHOD_NOT_SUPPORTED", 405, -32005);
  await fails(connect(link, "gt_wrong").sandbox.list.query(), "UNAUTHORIZED", 401, -32001);

  const saved = await sandbox.saveSnapshot.mutate({ sandboxId, label: name });
  assert.deepEqual(await sandbox.snapshots.query(), [saved]);
  await sandbox.deleteSnapshot.mutate({ snapshotId: saved.id });

  await workspace.pauseWorkspace.mutate({ workspaceId: sandboxId });
  await fails(sandbox.run.mutate({ sandboxId, command: "true" }), "CONFLICT", 409, -32009);
  await workspace.restartWorkspace.mutate({ workspaceId: sandboxId });

  assert.deepEqual(await sandbox.terminate.mutate({ sandboxId }), { success: true, deleted: true });
  assert.deepEqual(await sandbox.list.query(), []);
  assert.equal((await sandbox.list.query({ includeTerminated: true }))[0].deleted, true);
  console.log(name);
}
