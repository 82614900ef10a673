import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { makeBundle, runAb, until, writeFiles } from "../support/ab.ts";
import { refusal, startDev, toolSource } from "../support/dev.ts";
import { FOREVER } from "../support/mocks/mock-model.ts";

const calling = (tool, args) => ({ calls: [{ tool, args }] });
const save = (dev, sessionId) => dev.post("/api/evals/cases", { sessionId });
const view = async (dev) => (await dev.get("/api/evals")).body;
const ended = (dev) => until(() => view(dev).then((now) => now.run.status !== "running" && now));

test("a chat with files, a skill, a subagent, a question and a rewind is saved as a case that passes offline", async () => {
  const lead = [
    calling("glob", { pattern: "*" }),
    calling("read", { path: "notes.txt" }),
    calling("edit", { path: "notes.txt", oldText: "Teh", newText: "The" }),
    "Fixed, with made-up-shop-token.",
    calling("skill", { name: "tea" }),
    calling("ask", { question: "Which tea?" }),
    calling("task", { agent: "helper", prompt: "Price it" }),
    "It costs 3.",
  ];
  const replies = ({ system, messages, last }) => {
    if (system.includes("the helper")) return last.role === "tool" ? "3" : calling("price", { of: "tea" });
    return last.text === "A slip"
      ? "Pardon?"
      : lead[messages.filter(({ role }) => role === "assistant").length];
  };
  await using dev = await startDev(
    {
      "notes.txt": "Teh plan\nmade-up-shop-token\n",
      "skills/tea/SKILL.md": "---\nname: tea\ndescription: Makes tea\n---\nBoil water.",
      "subagents/helper.md": "---\ndescription: Helps\n---\nYou are the helper.",
      "tools/price.ts": toolSource("return 3;"),
      "evals/fix-the-typo.script.json": "mine",
    },
    { replies, args: ["--approval", "autopilot"], env: { SHOP_TOKEN: "made-up-shop-token" } },
  );
  const chat = await dev.chat();
  const sessionId = await chat.create();
  expect(await refusal(save(dev, sessionId))).toEqual([409, "AB8283"]);
  expect(await refusal(save(dev, "nobody"))).toEqual([404, "AB8281"]);
  await chat.say(sessionId, "Fix the typo");
  await chat.say(sessionId, "A slip");
  const { history } = (await chat.request("session-history", { sessionId })).payload;
  const before = history.findLast(({ role }) => role === "user").sequence;
  await chat.request("session-rewind", { sessionId, before });
  const turn = chat.say(sessionId, "What does tea cost?");
  const question = await chat.next("question");
  expect((await save(dev, sessionId)).body.diagnostic.message).toContain("still running");
  await chat.answer({ ...question, ...question.payload }, "Green");
  await turn;

  const { saved } = (await save(dev, sessionId)).body;
  expect(saved.files).toEqual(["evals/fix-the-typo-2.toml", "evals/fix-the-typo-2.script.json"]);
  const read = (file) => readFileSync(join(dev.bundle, file), "utf8");
  expect(read("evals/fix-the-typo.script.json")).toBe("mine");
  expect(saved.files.map(read).join()).not.toMatch(/made-up-|A slip/);
  expect(Bun.TOML.parse(read(saved.files[0]))).toMatchObject({
    prompts: ["Fix the typo", "What does tea cost?"],
    answers: ["Green"],
    files: { "notes.txt": "Teh plan\n[secret]\n" },
  });
  const { stdout, stderr, code } = await runAb(["eval", dev.bundle, "--trust"]);
  expect(stdout, stderr).toContain("pass  fix-the-typo-2 (recorded");
  expect(code).toBe(0);

  await dev.save({ "AGENTS.md": "Be brief." });
  expect((await save(dev, sessionId)).body.saved.notes[0]).toContain("AGENTS.md has changed");
});

test("a chat that opened a secret file is not saved", async () => {
  await using dev = await startDev(
    { "app/.env": "DATABASE=hunter2" },
    {
      replies: ({ last }) => (last.role === "user" ? calling("read", { path: "app/.env" }) : last.text),
      args: ["--approval", "autopilot", "--allow", "read(app/.env)"],
    },
  );
  const chat = await dev.chat();
  const sessionId = await chat.create();
  await chat.say(sessionId, "Which database?");
  expect((await save(dev, sessionId)).body.diagnostic?.message).toContain("it opened app/.env");
  expect(readdirSync(dev.bundle)).not.toContain("evals");
});

test("only a run that is asked to calls the model, and Cancel stops it and records nothing", async () => {
  const cases = Object.fromEntries(
    [..."abcde"].map((name) => [`evals/${name}.toml`, 'prompt = "Hi"\nexpect.contains = "Hello"']),
  );
  let hold = FOREVER;
  await using dev = await startDev(cases, { replies: () => ({ text: "Hello", hold }) });
  expect(await refusal(dev.post("/api/evals/run", { cases: ["z"] }))).toEqual([404, "AB8281"]);
  expect(await refusal(dev.post("/api/evals/run", { mode: "free" }))).toEqual([400, "AB8280"]);
  await dev.post("/api/evals/run");
  expect((await ended(dev)).run).toMatchObject({ mode: "replay", failed: 5 });
  expect(dev.model.requests).toEqual([]);

  await dev.post("/api/evals/run", { mode: "record" });
  await until(() => dev.model.requests.length === 4);
  expect((await view(dev)).cases.map(({ state }) => state)).toEqual([...Array(4).fill("running"), "waiting"]);
  expect(await refusal(dev.post("/api/evals/run"))).toEqual([409, "AB8282"]);
  expect((await dev.post("/api/evals/cancel")).body.run).toMatchObject({ status: "cancelled", failed: 0 });
  await until(() => dev.model.requests.every(({ signal }) => signal.aborted));
  expect([dev.model.requests.length, readdirSync(join(dev.bundle, "evals")).length]).toEqual([4, 5]);

  hold = undefined;
  await dev.post("/api/evals/run", { mode: "record", cases: ["a"] });
  expect((await ended(dev)).cases[0]).toMatchObject({ source: "recorded", result: { ok: true } });

  writeFiles(dev.bundle, { "evals/b.toml": "promt = 1" });
  expect(await refusal(dev.post("/api/evals/run"))).toEqual([409, "AB8282"]);
  expect((await view(dev)).diagnostics[0].file).toBe("evals/b.toml");
});

test("a chat with a script is shown without bytes, and is not saved as a model's recording", async () => {
  const script = { version: 2, turns: [{ replies: [{ text: "Hello there" }] }] };
  const bundle = makeBundle({ "script.json": script });
  await using dev = await startDev({}, { bundle, args: ["--model", `script:${bundle}/script.json`] });
  const chat = await dev.chat();
  const sessionId = await chat.create();
  await chat.say(sessionId, "Hi");
  const [{ id }] = (await dev.get("/api/calls")).body.calls;
  expect((await dev.get(`/api/calls/${id}`)).body.call.parts.at(-1).text).toBe("Hi");
  expect(await refusal(dev.get(`/api/calls/${id}/request`))).toEqual([404, "AB8271"]);

  await save(dev, sessionId);
  expect(await refusal(dev.post("/api/evals/run", { mode: "live" }))).toEqual([409, "AB8282"]);
  await dev.post("/api/evals/run");
  expect((await ended(dev)).cases).toMatchObject([{ name: "hi", source: "scripted", result: { ok: true } }]);
});
