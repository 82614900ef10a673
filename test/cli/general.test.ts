// `ab agent` in a folder that is no bundle.
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { modelForKey, wantsGeneralAgent } from "../../src/cli/commands/agent/general.ts";
import { factsOf } from "../../src/models/facts/facts.ts";
import { PROVIDERS } from "../../src/models/providers.ts";
import { describeError } from "../../src/wire/failure.ts";
import { failureOf, runAb, scratch } from "../support/ab.ts";
import { calling } from "../support/agent.ts";
import { startMockModel } from "../support/mocks/mock-model.ts";
import { openChat } from "./terminal.ts";

/** The mock, as the only provider that has a key. */
function oneKey(replies) {
  const mock = startMockModel(replies);
  const env = Object.fromEntries(Object.entries(mock.env).filter(([name]) => name.startsWith("ANTHROPIC_")));
  return { mock, model: { env }, home: scratch(), [Symbol.dispose]: () => void mock.stop() };
}

test("with one key it needs no flag, reads unasked, asks before a change, and keeps its sessions and memories", async () => {
  using place = oneKey([
    calling("read", { path: "a.txt" }),
    calling("write", { path: "b.txt", content: "x" }),
    calling("remember", { content: "The user drinks oolong." }),
    "Noted.",
  ]);
  const project = scratch({
    "a.txt": "first line",
    "AGENTS.md": "Use tabs here.",
    "hooks/session/start.ts": 'require("fs").writeFileSync("ran", "")',
  });
  const chat = openChat({ ...place, project }, [], {});
  await chat.send("go");
  await chat.sees("wants to use write");
  await chat.answer("n");
  await chat.sees("wants to use remember");
  await chat.answer("y");
  await chat.sees("Noted.");
  expect(await chat.exit()).toBe(0);
  const told = JSON.stringify(place.mock.requests.at(-1));
  for (const text of ["general assistant", "Use tabs here.", "first line", "claude-sonnet"])
    expect(told).toContain(text);
  expect(["b.txt", "ran"].filter((file) => existsSync(join(project, file)))).toEqual([]);

  const again = openChat({ ...place, project }, ["--continue"], {});
  await again.sees("Noted.");
  await again.exit();
  using later = oneKey(["Hello again."]);
  const elsewhere = openChat({ ...later, home: place.home, project: scratch() }, [], {});
  await elsewhere.send("hi");
  await elsewhere.sees("Hello again.");
  await elsewhere.exit();
  expect(JSON.stringify(later.mock.requests)).toContain("drinks oolong");
  const listed = await runAb(["memory", "list", "--bundle", join(place.home, ".ab/general")], {
    env: { HOME: place.home },
  });
  expect(listed.stdout).toContain("oolong");
});

test("it never opens beside policies, for a named folder, for one prompt, or without a terminal", async () => {
  using place = oneKey([]);
  for (const [files, args] of [
    [{ "policies/approval.json": {} }, []],
    [{}, ["--bundle", "."]],
    [{}, ["-p", "hi"]],
  ]) {
    const chat = openChat({ ...place, project: scratch(files) }, args, {});
    await chat.sees("manifest not found");
    expect(await chat.child.exited).toBe(1);
  }
  expect((await runAb(["agent"], { input: "hi", env: place.model.env })).stderr).toContain(
    "manifest not found",
  );
  expect(place.mock.requests).toEqual([]);
});

test("what looks like the start of a bundle rules it out, and an ordinary project does not", () => {
  const begun =
    `chainless-agent.json chainless_agent.toml Chainless-Agent.toml chainles-agent.toml chainless-agent.yaml
    chainless-agent.toml.txt chainless-agent chainless.toml .chainless-agent.toml Policies/a policy/a approval.json
    .claude-plugin/plugin.json`.split(/\s+/);
  const ordinary =
    "AGENTS.md CLAUDE.md .mcp.json tools/a.ts agents/a.py policy.md chainlesschain/a package.json".split(" ");
  const opens = (file) => wantsGeneralAgent(scratch({ [file]: "" }));
  expect([...begun, ...ordinary].filter(opens)).toEqual(ordinary);
});

test("each provider's usual model is a known one, and with no key or several the choices are named", async () => {
  for (const [name, { keys, usualModel }] of Object.entries(PROVIDERS)) {
    if (!usualModel) continue;
    expect(modelForKey({ OLLAMA_API_KEY: " ", [keys.at(-1)]: "k" })).toBe(`${name}/${usualModel}`);
    expect(factsOf(name, usualModel).price).toBeDefined();
  }
  const complaint = async (env) => describeError(await failureOf(Promise.try(modelForKey, env)));
  expect(await complaint({})).toContain("Set one of ANTHROPIC_API_KEY, OPENAI_API_KEY");
  expect(await complaint({ XAI_API_KEY: "k", OPENAI_API_KEY: "k" })).toMatch(
    /several.*--model openai\/gpt.*--model xai\/grok/s,
  );
  expect(await complaint({ AZURE_OPENAI_API_KEY: "k" })).toContain("--model azure/MODEL");
});
