// strace shows what the compiled binary asks of the disk, and makes the disk slow or faulty.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { AB, runAb, scratch, startAb, until } from "../support/ab.ts";
import { MODELS } from "../support/mocks/mock-model.ts";
import { describeWith } from "../support/programs.ts";
import { connect, deployment } from "../support/socket.ts";

function traced(calls, inject = undefined) {
  const { bundle, env, model } = deployment("The answer");
  const file = join(scratch(), "trace");
  const flags = ["-f", "-y", "-s", "5000", "-o", file, "--seccomp-bpf", "-e", `trace=${calls}`];
  if (inject) flags.push("-e", `inject=fdatasync:${inject}`);
  const command = (name) => [...flags, AB, name, "--bundle", bundle, "--model", MODELS.anthropic];
  const lines = () => readFileSync(file, "utf8").split("\n");
  return { command, options: { binary: "strace", env }, lines, model };
}

async function tracedServer(inject = undefined) {
  const { command, options, lines, model } = traced(
    "pwrite64,fdatasync,ftruncate,sendto,write,writev",
    inject,
  );
  // The store is made beforehand, so that the first sync is the test's.
  await runAb(["token", "list"], { env: options.env });
  const server = await startAb(command("serve"), options);
  const { pid } = server.child;
  const served = Number(readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8"));
  return {
    client: await connect(server),
    connect: () => connect(server),
    lines,
    /** The number of the first line from `start` on that matches. */
    find: async (pattern, start = 0) =>
      start -
      1 +
      (await until(
        () =>
          1 +
          lines()
            .slice(start)
            .findIndex((line) => pattern.test(line)),
        5000,
      )),
    async [Symbol.asyncDispose]() {
      process.kill(served, "SIGKILL");
      await server.child.exited;
      model.stop();
    },
  };
}

const SYNC_BEGINS = /fdatasync\(\d+<.*-wal>/;
const SYNC_ENDS = /fdatasync.*= 0/;
const logged = (text) => new RegExp(`pwrite64\\(\\d+<.*-wal>.*${text}`);
const sent = (text) => new RegExp(`\\(\\d+<(socket|TCP).*${text}`);

describeWith("strace", "SQLite's log", () => {
  test("is synced after a write, and before anybody is told of it", async () => {
    await using server = await tracedServer("delay_enter=50ms");
    const sessionId = await server.client.create();
    await server.client.say(sessionId, "The prompt");
    for (const text of [sessionId, "The prompt", "assistant.final"]) {
      const begun = await server.find(SYNC_BEGINS, await server.find(logged(text)));
      expect(await server.find(SYNC_ENDS, begun)).toBeLessThan(await server.find(sent(text)));
    }
  });

  test("is synced once for many writes, while the server goes on answering", async () => {
    await using server = await tracedServer("delay_enter=500ms");
    const others = await Promise.all(Array.from({ length: 10 }, server.connect));
    const reader = await server.connect();
    const created = [server.client.create()];
    await server.find(SYNC_BEGINS);
    for (const client of others) {
      created.push(client.create());
      await reader.request("session-list");
    }
    expect(server.client.all("session.started")).toEqual([]);
    await Promise.all(created);
    expect(server.lines().filter((line) => SYNC_BEGINS.test(line))).toHaveLength(2);
  });

  test("that failed to sync acknowledges nothing until it is replaced", async () => {
    // The first sync of each thread fails.
    await using server = await tracedServer("error=EIO:when=1");
    const { payload } = await server.client.request("session-create");
    expect(payload).toMatchObject({ code: "STORE_ERROR", message: expect.stringContaining("not failing") });
    const sessionId = await until(server.client.create);
    const failed = await server.find(/fdatasync.*EIO/);
    const emptied = await server.find(/ftruncate\(\d+<.*-wal>, 0/, failed);
    expect(emptied).toBeLessThan(await server.find(sent(sessionId)));
  });

  test("costs one prompt few syncs, and no reserve", async () => {
    const { command, options, lines, model } = traced("fsync,fdatasync,openat");
    expect((await runAb([...command("agent"), "-p", "Hello"], options)).stdout).toBe("The answer\n");
    model.stop();
    // SQLite's own: the new file, its folder, the log's header, and two for the checkpoint at the end.
    expect(lines().filter((line) => /fsync\(/.test(line)).length).toBeLessThanOrEqual(5);
    // One for the prompt and one for the answer.
    expect(lines().filter((line) => SYNC_BEGINS.test(line))).toHaveLength(2);
    expect(lines().filter((line) => /store\.db-(reserve|probe)/.test(line))).toEqual([]);
  });
});
