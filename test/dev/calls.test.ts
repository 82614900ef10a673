import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { CallLog } from "../../src/dev/calls/call-log.ts";
import { changeBetween, outlineOf } from "../../src/dev/calls/outline.ts";
import { PrefixStore } from "../../src/dev/calls/prefix-store.ts";
import { refusal, startDev, toolSource } from "../support/dev.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";

test("bodies that share their starts come back whole, whichever others have been released", () => {
  const body = fc.array(fc.tuple(fc.constantFrom("a", "é", "😀"), fc.constantFrom(1, 2048, 4096)), {
    maxLength: 5,
  });
  const property = fc.property(fc.array(fc.tuple(body, fc.boolean())), (entries) => {
    const store = new PrefixStore();
    const stored = entries.map(([runs, isReleased]) => {
      const bytes = Buffer.from(runs.map(([letter, count]) => letter.repeat(count)).join(""));
      return { bytes, isReleased, handle: store.add(bytes) };
    });
    for (const { handle, isReleased } of stored) if (isReleased) handle.release();
    for (const { handle, bytes } of stored.filter(({ isReleased }) => !isReleased)) {
      expect(handle.read().equals(bytes)).toBe(true);
      handle.release();
    }
    expect(store.size).toBe(0);
  });
  fc.assert(property, { seed: 20 });
});

test("a long conversation costs its length, and past the limit the oldest calls go", () => {
  const converse = (log) => {
    let said = "";
    for (let number = 0; number < 300; number++) {
      said += `message ${number} `.repeat(200);
      log.keepBody(log.begin({ id: `${number}` }, "chat"), `{"system":"${said}"}`);
    }
    return said.length;
  };
  const roomy = new CallLog();
  const length = converse(roomy);
  expect(roomy.size).toBeLessThan(length + 300 * 4200);
  expect(roomy.dropped).toBe(0);

  const tight = new CallLog({ calls: 1000, bytes: length + 50_000, replyBytes: 0 });
  converse(tight);
  expect(tight.size).toBeLessThanOrEqual(length + 50_000);
  expect(tight.list().length + tight.dropped).toBe(300);
  expect([tight.find("0"), tight.find("299").body.read().length]).toEqual([undefined, length + 13]);
});

test("a change is placed at the first part that differs", () => {
  const image = (letter) => ({ type: "image", source: { data: letter.repeat(600) } });
  const user = (...content) => ({ role: "user", content });
  const change = (...bodies) => changeBetween(...bodies.map((body) => outlineOf(JSON.stringify(body))));
  const messages = [user(image("A"))];
  expect(change({ messages }, { messages: [user(image("A"), "More")] })).toEqual({ kept: 1, settings: [] });
  expect(change({ messages }, { messages: [user(image("B"))] }).broken.label).toBe(
    "Message 1 · user · image",
  );
  expect(change({ messages }, { messages, tools: [{ name: "new" }] }).broken.label).toBe("Tool new");
  expect(change({ messages }, { messages, temperature: 1 }).settings).toEqual([
    { name: "temperature", after: "1" },
  ]);
});

const listOf = async (dev) => (await dev.get("/api/calls")).body.calls;
const detailOf = async (dev, { id }) => (await dev.get(`/api/calls/${id}`)).body.call;
const bytesOf = async (dev, { id }, side) => (await dev.get(`/api/calls/${id}/${side}`)).body;

test.each([...Object.values(MODELS), "ollama/mock"])("the bytes and the prefix of %s", async (name) => {
  const model = startMockModel([{ calls: [{ tool: "glob", args: { pattern: "*" } }] }, "Héllo 😀"]);
  const args = ["--model", name, "--allow", "glob", "--context-window", "32000"];
  await using dev = await startDev({ "AGENTS.md": "Be brief." }, { args, env: model.env });
  const chat = await dev.chat();
  const session = await chat.create();
  await chat.say(session, "Grüße 😀");
  await dev.save({ "AGENTS.md": "Be thorough." });
  await chat.say(session, "Again");
  await model.stop();

  const calls = await listOf(dev);
  const sent = await Promise.all(calls.map((call) => bytesOf(dev, call, "request")));
  expect(sent).toEqual(model.requests.map(({ raw }) => raw));
  const [first, second, third] = await Promise.all(calls.map((call) => detailOf(dev, call)));
  expect(calls.map(({ breaksPrefix }) => breaksPrefix)).toEqual([undefined, false, true]);
  expect(first.change).toBeUndefined();
  expect(first.parts.at(-1)).toMatchObject({ label: "Message 1 · user", text: "Grüße 😀" });
  expect(second.change).toMatchObject({ previousId: first.id, kept: first.parts.length, settings: [] });
  expect(second.change.broken).toBeUndefined();
  expect(second.replyParts).toMatchObject([{ text: "Héllo 😀" }]);
  expect(await bytesOf(dev, second, "reply")).toContain("Héllo");
  expect(third.change.broken).toEqual({
    label: "System prompt",
    before: expect.stringContaining("Be brief."),
    after: expect.stringContaining("Be thorough."),
  });
  expect(JSON.stringify([first, second, third])).not.toContain("made-up-");
  expect(JSON.stringify(await dev.trace())).not.toContain("Grüße");
});

test("retries, fallbacks, subagents and compactions are calls, without secrets, until their chat is deleted", async () => {
  const replies = ({ model, system, messages, last, tools }) => {
    if (model.includes("sonnet")) {
      return { status: 529, error: "Busy for made-up-anthropic-key", headers: { "retry-after": "0" } };
    }
    if (!tools?.length) return "A summary.";
    if (messages[0].text.includes("A summary.")) return "Shorter.";
    if (last.text === "Too much")
      return { status: 400, error: "prompt is too long: 250000 tokens > 200000 maximum" };
    if (last.role === "tool") return { text: "Done. ".repeat(500), usage: { input: 1000, cached: 600 } };
    if (system.includes("the helper")) return { calls: [{ tool: "leak", args: {} }] };
    return { calls: [{ tool: "task", args: { agent: "helper", prompt: "Help" } }] };
  };
  await using dev = await startDev(
    {
      "subagents/helper.md": "---\ndescription: Helps\n---\nYou are the helper.",
      "tools/leak.ts": toolSource('return "It is made-up-shop-token";'),
    },
    {
      replies,
      args: ["--fallback-model", "anthropic/claude-haiku-4-5", "--allow", "task", "--allow", "leak"],
      env: { SHOP_TOKEN: "made-up-shop-token", AB_ANTHROPIC_HEADERS: "X-Gate: made-up-gate" },
    },
  );
  const chat = await dev.chat();
  const sessionId = await chat.create();
  await chat.say(sessionId, "Go");
  const calls = await listOf(dev);
  expect(calls.map(({ purpose, status, attempt, parentId }) => [purpose, status, attempt, parentId])).toEqual(
    [
      ["turn", "failed", 1, undefined],
      ["turn", "failed", 2, undefined],
      ["turn", "answered", 1, undefined],
      ["subagent:helper", "answered", 1, calls[2].id],
      ["subagent:helper", "answered", 1, calls[2].id],
      ["turn", "answered", 1, undefined],
    ],
  );
  const details = await Promise.all(calls.map((call) => detailOf(dev, call)));
  expect(details[0]).toMatchObject({
    request: { headers: { authorization: "[redacted]", "x-gate": "[redacted]" }, isMasked: false },
    reply: { line: "HTTP 529", isMasked: true },
  });
  expect(details[2].fallbackFrom).toBe(MODELS.anthropic);
  expect(details[2].change.settings.map(({ name }) => name)).toContain("model");
  expect(details[4].request.isMasked).toBe(true);
  expect(details[5].change.previousId).toBe(calls[2].id);
  expect(details[5].usage.cacheReadTokens).toBe(600);
  expect(details[5].usage.costUsd).toBeGreaterThan(0);
  const bytes = calls.flatMap((call) => [bytesOf(dev, call, "request"), bytesOf(dev, call, "reply")]);
  expect(JSON.stringify([calls, details, await Promise.all(bytes)])).not.toContain("made-up-");

  await chat.say(sessionId, "Too much");
  const [compaction, after] = (await listOf(dev)).slice(-2);
  expect(compaction).toMatchObject({ purpose: "compaction", status: "answered" });
  expect((await detailOf(dev, after)).change.broken.after).toContain("A summary.");

  expect(await refusal(dev.request("GET", `/api/calls/${calls[0].id}/request`, undefined, {}))).toEqual([
    403,
    "AB8004",
  ]);
  expect(await refusal(dev.get("/api/calls?turn=1"))).toEqual([400, "AB8270"]);
  await chat.request("session-delete", { sessionId });
  expect(await refusal(dev.get(`/api/calls/${calls[0].id}`))).toEqual([404, "AB8271"]);
  expect(await listOf(dev)).toEqual([]);
});
