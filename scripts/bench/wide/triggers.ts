// Schedules and webhooks: with many of them, and with many past runs.
import { join } from "node:path";
import { openStore } from "../../../src/store/open.ts";
import { AB, scratch } from "../../../test/support/ab.ts";
import { benchBundle } from "../bundles.ts";
import { runCommand, timed } from "../measure.ts";
import { ANSWER } from "../mock.ts";
import { startServer } from "../server.ts";
import { type Case, type Inputs, times } from "./inputs.ts";

const WEBHOOK = { "webhooks/hook.md": "---\nverify: token\nsecret: ${HOOK_SECRET}\n---\nHello" };
const SCHEDULE = '---\ncron: "0 2 1 7 *"\ntimezone: Europe/Berlin\n---\nHello';

const scheduled = ({ size }: Inputs): string =>
  benchBundle(10, Object.fromEntries(times(size.schedules, (index) => [`schedules/s${index}.md`, SCHEDULE])));

const homes = new Map<Inputs, Promise<string>>();

async function storeRuns({ size }: Inputs): Promise<string> {
  const HOME = scratch();
  const store = await openStore({ home: join(HOME, ".ab") });
  for (let stored = 0; stored < size.runs; stored += 100) {
    const ending = times(100, async (index) => {
      const run = { bundle: "bench", trigger: "hook", key: `${stored + index}`, prompt: "Hello" };
      const added = await store.runs.add(run, { maxOpen: 100, isHeld: true });
      if (added) await store.runs.end(added.id, { status: "answered", costUsd: 0.01 });
    });
    await Promise.all(ending);
  }
  await store.close();
  return HOME;
}

const onRuns = (words: string, expect: string): Case => ({
  name: `\`${words}\``,
  by: "runs",
  async prepare(inputs) {
    const env = { ...inputs.mock.env, HOME: await homes.getOrInsertComputed(inputs, storeRuns) };
    const cwd = benchBundle(10, WEBHOOK);
    return () => runCommand([AB, ...words.split(" ")], { cwd, env, expect });
  },
});

export const TRIGGERS: Case[] = [
  {
    name: "`validate`, with schedules",
    by: "schedules",
    async prepare(inputs) {
      const cwd = scheduled(inputs);
      return () => runCommand([AB, "validate"], { cwd, expect: "runs next" });
    },
  },
  {
    name: "`serve`, ready, with schedules",
    by: "schedules",
    async prepare(inputs) {
      const [bundle, home] = [scheduled(inputs), scratch()];
      return async () => {
        await using server = await startServer(inputs.mock, bundle, home);
        return server.readyMs;
      };
    },
  },
  onRuns("runs", "answered"),
  onRuns("trigger hook", ANSWER),
  {
    name: "A webhook, until its 202",
    by: "runs",
    async prepare(inputs) {
      const mock = { ...inputs.mock, env: { ...inputs.mock.env, HOOK_SECRET: "made-up" } };
      const home = await homes.getOrInsertComputed(inputs, storeRuns);
      const { url } = inputs.stack.use(await startServer(mock, benchBundle(10, WEBHOOK), home));
      const request = { method: "POST", body: "{}", headers: { authorization: "Bearer made-up" } };
      return () =>
        timed(async () => {
          const { status } = await fetch(`${url}/webhooks/hook`, request);
          if (status !== 202) throw new Error(`The webhook gave ${status}`);
        });
    },
  },
];
