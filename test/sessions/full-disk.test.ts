// The disk is a small tmpfs that only the program under test sees.
import { expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { AB, scratch, startAb } from "../support/ab.ts";
import { MODELS } from "../support/mock-model.ts";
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

/** Talks until the store is full, has space freed, and goes on in the same session. */
async function fillAndRecover(server, fill, free) {
  const client = await connect(server);
  const sessionId = await client.create();
  await client.say(sessionId, "Before");
  await fill();
  const { payload } = await client.say(sessionId, bulk());
  expect(payload).toEqual({ code: "STORE_ERROR", message: expect.stringMatching(/full|space/) });
  await free();
  expect((await client.say(sessionId, "After")).type).toBe("assistant.final");
  const { history } = (await client.request("session-resume", { sessionId })).payload;
  expect(history.map(({ content }) => content)).toEqual(["Before", "Fine", "After", "Fine"]);
  await server.stop("SIGKILL");
}

describeWith("bwrap", "a full disk gives a clear error, then recovery", () => {
  test("on SQLite", async () => {
    const { bundle, env, model } = deployment("Fine");
    const disk = scratch();
    const serve = [AB, "serve", "--bundle", bundle, "--model", MODELS.anthropic, "--store", `${disk}/ab.db`];
    const server = await startAb([...withDisk(disk, 2), ...serve], { binary: "bwrap", env });
    const { pid } = server.child;
    const inner = (await Bun.file(`/proc/${pid}/task/${pid}/children`).text()).trim();
    const filler = Bun.file(`/proc/${inner}/root${disk}/filler`);
    await fillAndRecover(
      server,
      () => expect(filler.write(new Uint8Array(2 ** 22))).rejects.toThrow(),
      () => filler.delete(),
    );
    model.stop();
  });

  describeWith("initdb", "on PostgreSQL", () => {
    test("whose tables have no room", async () => {
      const disk = scratch();
      chmodSync(disk, 0o755);
      const postgres = await startPostgres(undefined, ["bwrap", ...withDisk(disk, 16)]);
      await using _ = { [Symbol.asyncDispose]: postgres.remove };
      const url = await postgres.createDatabase();
      await postgres.query(`CREATE TABLESPACE small LOCATION '${disk}'`);
      await postgres.query(`ALTER DATABASE ${new URL(url).pathname.slice(1)} SET TABLESPACE small`);
      const shell = (line) => postgres.query(`COPY (SELECT WHERE false) TO PROGRAM '${line}'`);
      const { start, model } = deployment("Fine");
      await fillAndRecover(
        await start(["--store", url]),
        () => shell(`head -c 16M /dev/zero > ${disk}/filler || true`),
        () => shell(`rm ${disk}/filler`),
      );
      model.stop();
    });
  });
});
