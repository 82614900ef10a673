// The release's recording, and one that today's ab makes of the same replies, are held to the same rules.
import { beforeAll, describe, expect, test } from "bun:test";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { runAb, scratch, writeFiles } from "../support/ab.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";

const BUNDLE = join(import.meta.dir, "bundle");
const RECORDING = "evals/shop.script.json";

const original = (file) => readFileSync(join(BUNDLE, file), "utf8");
const edited = (file, from, to) => ({ [file]: original(file).replace(from, to) });

function copy(changes = {}) {
  const folder = scratch();
  cpSync(BUNDLE, folder, { recursive: true });
  return writeFiles(folder, changes);
}

const recordings = { 1: JSON.parse(original(RECORDING)) };

/** Records the case anew, with a model that says what the release's said. */
async function record(bundle) {
  const [agent, subagent, judge] = recordings[1].turns.map(({ replies }) => replies);
  const replies = [agent[0], ...subagent, agent[1], ...judge];
  const model = startMockModel(() => replies.shift());
  const { stdout } = await runAb(["eval", bundle, "--record", "--model", MODELS.anthropic], {
    env: model.env,
  });
  await model.stop();
  expect(stdout).toContain("saved");
  return JSON.parse(readFileSync(join(bundle, RECORDING), "utf8"));
}

beforeAll(async () => {
  recordings[2] = await record(copy());
});

async function replay(version, changes = {}, sights = {}) {
  const recording = structuredClone(recordings[version]);
  expect(recording.version).toBe(version);
  Object.assign(recording.recorded.saw, sights);
  return (await runAb(["eval", copy({ ...changes, [RECORDING]: recording })])).stdout;
}

const PASS = "pass  shop (recorded";
const hook = (result) => ({ "hooks/tool/after.ts": `export default () => (${JSON.stringify(result)});` });

describe.each([1, 2])("a recording of version %i", (version) => {
  test("replays", async () => {
    expect(await replay(version)).toStartWith(PASS);
  });

  test("replays after ab has lost a built-in tool", async () => {
    expect(await replay(version, {}, { "the tool juggle": "built in" })).toStartWith(PASS);
  });

  test.each([
    ['the result of price {"of":"sencha"} has changed', edited("tools/price.ts", "3.50", "4.00")],
    ['the result of price {"of":"assam"} has changed', edited("tools/price.ts", "Sold out", "Soon")],
    ['price {"of":"sencha"} was ok and is now error', edited("tools/price.ts", '=== "sencha"', '=== ""')],
    ['read {"path":"stock.txt"} has changed', edited("tools/stock.ts", "oolong 2", "oolong 1")],
    ['read {"path":"stock.txt","limit":2} has changed', edited("tools/stock.ts", "sencha 12", "sencha 1")],
    ['grep {"pattern":"assam"} has changed', edited("tools/stock.ts", "assam", "ceylon")],
    ['grep {"pattern":"coffee"} has changed', edited("tools/stock.ts", "oolong", "coffee")],
    ['skill {"name":"brew"} has changed', edited("skills/brew/SKILL.md", "three", "five")],
    ['skill {"name":"brew","file":"water.md"} has changed', edited("skills/brew/water.md", "80", "95")],
    ['ask {"question":"Which tea?"} has changed', edited("evals/shop.toml", "Green", "Black")],
    ['glob {"pattern":"*.txt"} has changed', hook({ outcome: "continue", additionalContext: "Mind!" })],
    ["the tool bash is gone", edited("chainless-agent.toml", /$/, 'tools = ["read", "skill"]\n')],
    ["the tool forget is new", edited("policies/approval.json", '"forget"', '"fetch"')],
  ])("fails, saying that %s", async (words, changes) => {
    expect(await replay(version, changes)).toContain(words);
  });
});

test("version 1 replays whatever the release's words were", async () => {
  const worded =
    /^the result of (write|edit|remember|recall|broken|teleport|forget|price .*3|read .*(missing|private))/;
  const reworded = Object.entries(recordings[1].recorded.saw)
    .filter(([label]) => worded.test(label))
    .map(([label, sight]) => [label, sight.replace(/:\w+/, ":000000000000")]);
  expect(reworded).toHaveLength(10);
  expect(await replay(1, {}, Object.fromEntries(reworded))).toStartWith(PASS);
});

test("version 2 replays after ab has gained a built-in tool", async () => {
  expect(await replay(2, {}, { "the tool fetch": undefined })).toStartWith(PASS);
});

test("a result that was cut short replays, and a change in what is left is noticed", async () => {
  const long = (word) => edited("tools/price.ts", '"3.50"', `"${word}\\n".repeat(20_000)`);
  const bundle = copy(long("tea"));
  await record(bundle);
  const { stdout } = await runAb(["eval", writeFiles(bundle, long("chá"))]);
  expect(stdout).toContain('the result of price {"of":"sencha"} has changed');
});
