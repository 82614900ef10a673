// The disk is a small tmpfs that only the program under test sees.
import { Database } from "bun:sqlite";
import { describe, expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { AB, runAb, scratch, spawnAb, startAb, until } from "../support/ab.ts";
import { MODELS } from "../support/mocks/mock-model.ts";
import { startPostgres } from "../support/postgres.ts";
import { describeWith } from "../support/programs.ts";
import { connect, deployment } from "../support/socket.ts";

const withDisk = (disk, mebibytes) => [
  "--dev-bind",
  "/",
  "/",
  "--die-with-parent",
  "--size",
  `${mebibytes * 2 ** 20}`,
  "--tmpfs",
  disk,
];

/** Random, so that PostgreSQL cannot compress it away. */
const bulk = () => crypto.getRandomValues(Buffer.alloc(60_000)).toHex();

const readiness = async (server) => (await fetch(`${server.url}/readyz`)).status;
const NO_ROOM = {
  code: "STORE_ERROR",
  message: expect.stringMatching(/full|space/),
  summary: expect.stringContaining("storage"),
};

/** Talks until the store is full, has space freed, and goes on in the same session. */
async function fillAndRecover(server, fill, free) {
  const client = await connect(server);
  const sessionId = await client.create();
  await client.say(sessionId, "Before");
  await fill();
  expect((await client.say(sessionId, bulk())).payload).toEqual(NO_ROOM);
  expect(await readiness(server)).toBe(503);
  await free();
  expect(await readiness(server)).toBe(200);
  expect((await client.say(sessionId, "After")).type).toBe("assistant.final");
  const { history } = (await client.request("session-resume", { sessionId })).payload;
  expect(history.map(({ content }) => content)).toEqual(["Before", "Fine", "After", "Fine"]);
}

/** Fills the disk with sessions and deletes them, again and again. Their last turn is the one that failed. */
async function fillAndDelete(server, ab, rounds) {
  const client = await connect(server);
  const kept = await client.create();
  for (let round = 0; round < rounds; round++) {
    expect((await client.say(kept, "Hello")).type).toBe("assistant.final");
    const sessions = [];
    let end = { type: "", payload: {} };
    for (let turn = 0; end.type !== "error"; turn++) {
      if (turn % 4 === 0) sessions.push(await client.create());
      end = await client.say(sessions.at(-1), bulk());
    }
    expect(end.payload).toMatchObject(NO_ROOM);
    expect(await readiness(server)).toBe(503);
    for (const id of sessions.slice(-2).reverse()) {
      expect(await ab(["sessions", "delete", id])).toEqual({
        code: 0,
        stdout: `Deleted ${id}.\n`,
        stderr: "",
      });
    }
    expect(await readiness(server)).toBe(200);
  }
  expect((await client.say(kept, bulk())).type).toBe("assistant.final");
}

/** `ab serve` with its SQLite store on a small disk, which outlives it. */
async function onSmallDisk(mebibytes, existing = undefined) {
  const { bundle, env, model } = deployment("Fine");
  const disk = scratch();
  const holder = spawnAb([...withDisk(disk, mebibytes), "sh", "-c", "echo $$; exec sleep 600"], {
    binary: "bwrap",
  });
  const pid = Buffer.from((await holder.stdout.getReader().read()).value)
    .toString()
    .trim();
  const outside = `/proc/${pid}/root${disk}`;
  if (existing) await Bun.write(`${outside}/ab.db`, existing);
  const asUser = process.getuid() === 0 ? [] : ["--user", "--preserve-credentials"];
  const inside = (args) => ["--target", pid, "--mount", ...asUser, AB, ...args, "--store", `${disk}/ab.db`];
  const options = { binary: "nsenter", env };
  const server = await startAb(inside(["serve", "--bundle", bundle, "--model", MODELS.anthropic]), options);
  await until(() => Bun.file(`${outside}/ab.db-reserve`).size >= (mebibytes * 2 ** 20) / 4);
  const filler = Bun.file(`${outside}/filler`);
  return {
    server,
    ab: (args) => runAb(inside(args), options),
    async fill() {
      const takeAll = () => expect(filler.write(new Uint8Array(mebibytes * 2 ** 20))).rejects.toThrow();
      await takeAll();
      // This has a running server give up the room that its write-ahead log holds.
      if (server.child.exitCode === null) await readiness(server);
      await takeAll();
    },
    free: () => filler.delete(),
    async [Symbol.asyncDispose]() {
      await server.stop("SIGKILL");
      holder.kill("SIGKILL");
      model.stop();
    },
  };
}

describeWith("bwrap", "a full disk", () => {
  describe("under SQLite", () => {
    test("gives a clear error, then recovery", async () => {
      await using disk = await onSmallDisk(2);
      // Asking makes the store empty its log, and that room is taken too.
      async function fill() {
        await disk.fill();
        await readiness(disk.server);
        await disk.fill();
      }
      await fillAndRecover(disk.server, fill, disk.free);
    });

    test("has room again after a delete", async () => {
      await using disk = await onSmallDisk(4);
      await fillAndDelete(disk.server, disk.ab, 6);
    });

    test("has room again after a delete, in a file that cannot shrink", async () => {
      using plain = new Database(":memory:");
      plain.run("CREATE TABLE other (value)");
      await using disk = await onSmallDisk(4, plain.serialize());
      await fillAndDelete(disk.server, disk.ab, 2);
    });

    test("that something else filled allows a delete, with no server running", async () => {
      await using disk = await onSmallDisk(4);
      const client = await connect(disk.server);
      const sessionId = await client.create();
      await client.say(sessionId, bulk());
      await disk.server.stop();
      await disk.fill();
      expect((await disk.ab(["sessions", "list", "--all"])).stdout).toContain(sessionId);
      expect(await disk.ab(["sessions", "delete", sessionId])).toMatchObject({ code: 0 });
    });
  });

  describeWith("initdb", "under PostgreSQL's tables", () => {
    async function onSmallTablespace() {
      const disk = scratch();
      chmodSync(disk, 0o755);
      const postgres = await startPostgres(undefined, ["bwrap", ...withDisk(disk, 12)]);
      const url = await postgres.createDatabase();
      await postgres.query(`CREATE TABLESPACE small LOCATION '${disk}'`);
      await postgres.query(`ALTER DATABASE ${new URL(url).pathname.slice(1)} SET TABLESPACE small`);
      const shell = (line) => postgres.query(`COPY (SELECT WHERE false) TO PROGRAM '${line}'`);
      const { start, model, env } = deployment("Fine");
      const server = await start(["--store", url]);
      await until(() => postgres.query("TABLE ab_reserve LIMIT 1", url).catch(() => false));
      return {
        server,
        ab: (args) => runAb([...args, "--store", url], { env }),
        fill: () => shell(`head -c 16M /dev/zero > ${disk}/filler || true`),
        free: () => shell(`rm ${disk}/filler`),
        async [Symbol.asyncDispose]() {
          await server.stop("SIGKILL");
          model.stop();
          await postgres.remove();
        },
      };
    }

    test("gives a clear error, then recovery", async () => {
      await using disk = await onSmallTablespace();
      // Asking makes the store empty its log, and that room is taken too.
      async function fill() {
        await disk.fill();
        await readiness(disk.server);
        await disk.fill();
      }
      await fillAndRecover(disk.server, fill, disk.free);
    });

    test("has room again after a delete", async () => {
      await using disk = await onSmallTablespace();
      await fillAndDelete(disk.server, disk.ab, 3);
    });
  });
});
