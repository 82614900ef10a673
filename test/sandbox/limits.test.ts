// Limits on the compiled `ab serve`, as this user and, for root, as an ordinary one too. Every load here is small and
// ends by itself.
import { describe, expect, test } from "bun:test";
import { readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { limitsOf } from "../../src/sandbox/limits/values.ts";
import { AB, binaryFor, makeBundle, runAb, scratch, startAb, until } from "../support/ab.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";
import { describeWith } from "../support/programs.ts";
import { connect } from "../support/socket.ts";
import { markedSleep } from "../support/workspace.ts";

const IS_ROOT = process.getuid() === 0;
const NOBODY = 65534;
const SMALL = { maxMemoryMb: 40, maxDiskMb: 8, maxProcessCount: 24 };

/** Holds this much memory for a while. */
const hold = (mebibytes) => `(head -c ${mebibytes}M /dev/zero; sleep 20) | tail -c ${mebibytes}M`;
const files = (count) => `for i in $(seq ${count}); do head -c 1M /dev/zero > f$i; done`;

/** The prompt is the call to make, and its result is the answer. */
const obey = ({ last }) => (last.role === "tool" ? last.text : { calls: [JSON.parse(last.text)] });

async function serve(sandbox, { uid, args = [], diskMb } = {}) {
  const model = startMockModel(obey);
  const [home, bundle] = [scratch({ "disk/.keep": "" }), makeBundle({ "policies/sandbox.json": sandbox })];
  const options = { cwd: home, env: { ...model.env, HOME: home, TMPDIR: home } };
  if (uid) {
    Bun.spawnSync(["chown", "-R", String(uid), home, bundle]);
    Object.assign(options, { binary: binaryFor(uid), uid, gid: uid });
  }
  const ab = (...words) => runAb(words, options);
  const tokens = {};
  for (const user of ["ann", "bob"]) tokens[user] = (await ab("token", "create", user)).stdout.trim();
  const command = [
    "serve",
    "--bundle",
    bundle,
    "--model",
    MODELS.anthropic,
    "--approval",
    "autopilot",
    ...args,
  ];
  // The store and the workspaces share a small tmpfs that only the server sees.
  const onDisk = [
    ...[
      "--dev-bind",
      "/",
      "/",
      "--die-with-parent",
      "--size",
      `${diskMb * 2 ** 20}`,
      "--tmpfs",
      `${home}/disk`,
    ],
    ...["sh", "-c", 'cp -a .ab disk/ && AB_HOME=$PWD/disk/.ab exec "$@"', "sh", options.binary ?? AB],
  ];
  const start = () =>
    diskMb ? startAb([...onDisk, ...command], { ...options, binary: "bwrap" }) : startAb(command, options);
  const server = await start();

  async function session(user) {
    const client = await connect({ url: server.url, token: tokens[user] });
    const sessionId = await client.create();
    async function call(tool, args) {
      const { payload } = await client.say(sessionId, JSON.stringify({ tool, args }));
      return payload.content ?? JSON.stringify(payload);
    }
    const close = () => client.request("session-close", { sessionId });
    return { sessionId, call, close, bash: (command) => call("bash", { command }) };
  }
  return {
    server,
    start,
    ab,
    session,
    temporaries: () => readdirSync(join(home, ".ab/workspaces/v1/tmp")),
    async [Symbol.asyncDispose]() {
      await server.stop("SIGKILL");
      await model.stop();
    },
  };
}

function keepsUsersApart(uid) {
  test("while one user exhausts memory, processes and disk, another's turns go on", async () => {
    await using s = await serve(SMALL, { uid });
    const [ann, bob] = [await s.session("ann"), await s.session("bob")];
    const server = markedSleep();
    await bob.bash(`${server.command} &`);
    const loads = [
      [hold(70), "40 MiB of memory together (maxMemoryMb)"],
      ["head -c 7M /dev/zero | tee /dev/shm/{1..8} >/dev/null; sleep 20", "(maxMemoryMb)"],
      ["for i in {1..40}; do sleep 20 & done; wait", "24 processes and threads together (maxProcessCount)"],
      [`exec 3>a 4>b; rm a b; head -c 6M /dev/zero | tee /dev/fd/3 >&4; sleep 20`, "(maxDiskMb)"],
      [
        `mkdir d; cd d; exec 3>a 4>b; chmod 0 .; head -c 6M /dev/zero | tee /dev/fd/3 >&4; sleep 20`,
        "(maxDiskMb)",
      ],
    ];
    for (const [load, limit] of loads) {
      const [stopped, served] = await Promise.all([ann.bash(load), bob.bash("echo fine | tee -a log")]);
      expect(stopped).toContain("The command was stopped, because this user's");
      expect(stopped).toContain(limit);
      expect(served).toBe("fine");
    }
    expect(server.isRunning()).toBe(true);
    expect(await ann.bash("chmod 700 d && rm -r d && echo deleted")).toStartWith("deleted");
    expect(await ann.bash("echo again | tee a")).toBe("again");
  });

  test("a user's sessions, /tmp and the file tools share one quota, and past it only deleting works", async () => {
    await using s = await serve(SMALL, { uid });
    const [first, second] = [await s.session("ann"), await s.session("ann")];
    expect(await first.bash("head -c 7600K /dev/zero > /tmp/a")).toBe("[No output.]");
    expect(await second.call("write", { path: "b", content: "x".repeat(600_000) })).toContain("no room");
    const overflow = await second.bash("head -c 20M /dev/zero > b");
    expect(overflow).toContain("The disk limit is reached");
    expect(overflow).not.toContain("Background processes");
    expect(await second.bash("echo x > c; echo wrote")).not.toContain("wrote");
    expect(Number.parseInt(await second.bash("stat -c %s b; rm b"), 10)).toBeLessThanOrEqual(8 * 2 ** 20);
    expect(await second.call("write", { path: "b", content: "small" })).toContain("Wrote");
  });

  test("on a disk smaller than the quota, the store and other users keep room", async () => {
    await using s = await serve({}, { uid, diskMb: 64 });
    const [ann, bob] = [await s.session("ann"), await s.session("bob")];
    for (const load of ["head -c 80M /dev/zero > f", `${files(80).replace("done", "sleep 0.01; done")}`]) {
      expect(await ann.bash(load)).toContain("half of what the server's disk has left");
      expect(await bob.bash("head -c 1M /dev/zero > b && echo fine")).toBe("fine");
      expect(await ann.bash("rm f* && echo deleted")).toStartWith("deleted");
    }
    // Too fast to be stopped in time.
    await ann.bash("for i in {1..8}; do fallocate -l 15M f$i & done; wait");
    await until(async () => (await bob.bash("echo fine")).startsWith("fine"));
    expect(await ann.bash("rm f* && echo deleted")).toStartWith("deleted");
  });
}

describeWith("bwrap", "limits", () => {
  describe(IS_ROOT ? "as root" : "as this user", () => keepsUsersApart());
  if (IS_ROOT) describe("as an ordinary user", () => keepsUsersApart(NOBODY));

  test("a user's files count after a command, even if the disk's total has not risen", async () => {
    // A move adds nothing to the total, just as when another user deletes what this one writes.
    const large = join(scratch({ large: "x".repeat(9 * 2 ** 20) }), "large");
    await using s = await serve(SMALL);
    const ann = await s.session("ann");
    renameSync(large, join(await ann.bash("pwd"), "large"));
    expect(await ann.bash("true")).toContain("The disk limit is reached");
  });

  test("memory adds up over sessions and in the background, under the operator's ceiling", async () => {
    await using s = await serve({ maxMemoryMb: 4096 }, { args: ["--max-user-memory-mb", "60"] });
    const [large, small] = [await s.session("ann"), await s.session("ann")];
    const [first, second] = [markedSleep(), markedSleep()];
    await large.bash(`${hold(42)} & ${first.command} &`);
    await small.bash(`(sleep 0.2; ${hold(28)}) & ${second.command} &`);
    await until(() => second.isRunning() && !first.isRunning(), 70_000);
    expect(await large.bash("true")).toContain(
      "Background processes were stopped, because this user's commands may use 60 MiB",
    );
  }, 90_000);

  test("background processes are bounded over sessions, and freed by closing and by deleting", async () => {
    await using s = await serve({ maxProcessCount: 16 });
    const sleeps = Array.from({ length: 6 }, markedSleep);
    const sessions = [];
    for (const sleep of sleeps) {
      sessions.push(await s.session("ann"));
      expect(await sessions.at(-1).bash(`${sleep.command} &`)).toBe("[No output.]");
    }
    await until(sleeps[5].isRunning);
    expect(sleeps.map((sleep) => sleep.isRunning())).toEqual([false, false, true, true, true, true]);
    await sessions[5].close();
    expect(sleeps[5].isRunning()).toBe(false);
    expect((await s.ab("sessions", "delete", sessions[4].sessionId)).code).toBe(0);
    await until(() => !sleeps[4].isRunning() && s.temporaries().length === 4);
    expect(await sessions[0].bash("true")).toContain("maxProcessCount");
  });

  test("a restart removes the /tmp of a killed server, and not of a living one", async () => {
    await using s = await serve({});
    await (await s.session("ann")).bash("touch /tmp/a");
    const beside = await s.start();
    await until(() => beside.stderr().includes("enforces maxMemoryMb and maxProcessCount"));
    await beside.stop();
    expect(s.temporaries()).toHaveLength(1);
    await s.server.stop("SIGKILL");
    const restarted = await s.start();
    await until(() => s.temporaries().length === 0);
    await restarted.stop();
  });
});

test("without a sandbox, the defaults are reported at start, and commands run", async () => {
  await using s = await serve({}, { args: ["--no-sandbox"] });
  await until(() => s.server.stderr().includes("maxMemoryMb and maxProcessCount cannot be enforced"));
  expect(await (await s.session("ann")).bash("echo ran")).toBe("ran");
});

test("no bundle gets past a ceiling, and a hosted one not past the default", () => {
  const amount = fc.option(fc.integer({ min: 1, max: 5000 }), { nil: undefined });
  const property = fc.property(
    amount,
    amount,
    fc.constantFrom("local", "hosted"),
    (wanted, ceiling, mode) => {
      const bundle = { mode, policies: { sandbox: { maxDiskMb: wanted } } };
      const { maxDiskMb } = limitsOf(bundle, { maxDiskMb: ceiling }, true);
      expect(maxDiskMb).toBeLessThanOrEqual(ceiling ?? (mode === "hosted" ? 2048 : 5000));
      expect([wanted ?? 2048, ceiling ?? 2048]).toContain(maxDiskMb);
    },
  );
  fc.assert(property, { seed: 15 });
  const plain = { mode: "local", policies: { sandbox: {} } };
  expect(limitsOf(plain, {}, true)).toEqual({ maxMemoryMb: 2048, maxDiskMb: 2048, maxProcessCount: 512 });
  expect(Object.values(limitsOf(plain, {}, false))).toEqual([Infinity, Infinity, Infinity]);
});
