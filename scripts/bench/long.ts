// Many long sessions: a turn must cost what its context does, whatever lies behind it.
import { Database } from "bun:sqlite";
import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../../test/support/ab.ts";
import { png } from "../../test/support/images.ts";
import { benchBundle } from "./bundles.ts";
import { socketTalker, type Talker } from "./load.ts";
import { cpuMs, memory, type Row } from "./measure.ts";
import { type Mock, spawnMock } from "./mock.ts";
import { type BenchServer, startServer } from "./server.ts";

const SESSIONS = 50;
const ROUNDS = 10;
/** Later turns get the results of earlier ones again, which keeps the store under 2 GB. */
const DISTINCT_TURNS = 300;
const WINDOW = process.env.BENCH_WINDOW ?? "168000";

const LENGTHS = (process.env.BENCH_TURNS ?? "300,3000").split(",").map(Number);

const TOOL = `export default {
  description: "Gives a report", risk: "low", input: { type: "object" },
  async run({ turn }) {
    const file = (ending) => Bun.file(import.meta.dir + "/../reports/" + turn + ending);
    const content = [{ type: "text", text: await file(".txt").text() }];
    if (turn % 5 === 0) content.push({ type: "image", mimeType: "image/png", data: (await file(".png").bytes()).toBase64() });
    return { content };
  },
};`;

function reportingBundle(): string {
  const files: Record<string, unknown> = { "tools/report.ts": TOOL };
  for (let turn = 0; turn < DISTINCT_TURNS; turn++) {
    files[`reports/${turn}.txt`] = randomBytes(14_800).toString("hex").replace(/.{74}/g, "$&\n");
    if (turn % 5 === 0) files[`reports/${turn}.png`] = Buffer.from(png(1550, 1550, true).data, "base64");
  }
  return benchBundle(10, files);
}

/** Talks one session full, and copies it after each of its last turns, so that the copies' contexts differ in size. */
async function fill(server: BenchServer, home: string, turns: number): Promise<string[]> {
  const talker = await socketTalker(server);
  using database = new Database(join(home, ".ab/store.db"));
  database.run("PRAGMA busy_timeout = 5000");
  const copies: string[] = [];
  for (let turn = 1; copies.length < SESSIONS; turn++) {
    await talker.say(`call ${JSON.stringify({ tool: "report", args: { turn: turn % DISTINCT_TURNS } })}`);
    if (turn < turns) continue;
    const id = `ses_copy${copies.length}`;
    for (const [table, key] of [
      ["ab_sessions", "id"],
      ["ab_log", "session"],
      ["ab_contents", "session"],
    ]) {
      const columns = database
        .query(`SELECT * FROM ${table}`)
        .columnNames.map((name) => (name === key ? "?" : name));
      database.run(`INSERT INTO ${table} SELECT ${columns} FROM ${table} WHERE ${key} NOT LIKE 'ses_copy%'`, [
        id,
      ]);
    }
    copies.push(id);
  }
  talker.close();
  return copies;
}

async function cpuOf({ pid }: BenchServer, talkers: Talker[]): Promise<number> {
  const before = cpuMs(pid);
  for (const talker of talkers) await talker.say("Go on");
  return cpuMs(pid) - before;
}

async function* measure(mock: Mock, bundle: string, turns: number): AsyncGenerator<Row> {
  const home = scratch();
  const start = (): Promise<BenchServer> => startServer(mock, bundle, home, ["--context-window", WINDOW]);
  const name = `${SESSIONS} sessions of ${turns.toLocaleString("en")} turns`;
  let ids: string[];
  {
    await using server = await start();
    ids = await fill(server, home, turns);
    const talkers = await Promise.all(ids.map((id) => socketTalker(server, id)));
    // Half before and half after, so that both ways meet contexts of the same size.
    const inTurns = Array.from({ length: ROUNDS / 2 }, () => talkers).flat();
    let moving = await cpuOf(server, inTurns);
    let staying = 0;
    for (const talker of talkers) {
      await talker.say("Go on");
      staying += await cpuOf(server, Array(ROUNDS).fill(talker));
    }
    moving += await cpuOf(server, inTurns);
    yield { name: `${name}, CPU staying in one`, value: staying / ROUNDS / SESSIONS, unit: "ms a turn" };
    yield { name: `${name}, CPU taking turns`, value: moving / ROUNDS / SESSIONS, unit: "ms a turn" };
    yield { name: `${name}, taking turns against staying`, value: moving / staying, unit: "x", goal: 1.5 };
  }
  {
    await using server = await start();
    const talkers = await Promise.all(ids.map((id) => socketTalker(server, id)));
    for (let round = 0; round < ROUNDS; round++)
      await Promise.all(talkers.map((talker) => talker.say("Go on")));
    yield {
      name: `${name}, peak memory all at once`,
      value: memory(server.pid, "VmHWM"),
      unit: "MiB",
      goal: 300,
    };
  }
  {
    await using server = await start();
    const talkers = await Promise.all(ids.map((id) => socketTalker(server, id)));
    const value = (await cpuOf(server, talkers)) / SESSIONS;
    yield { name: `${name}, CPU of a first turn after a restart`, value, unit: "ms a turn" };
  }
  rmSync(home, { recursive: true });
}

export default async function* long(): AsyncGenerator<Row> {
  using mock = await spawnMock();
  const bundle = reportingBundle();
  for (const turns of LENGTHS) yield* measure(mock, bundle, turns);
}
