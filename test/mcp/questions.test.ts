import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createMcpHandler, inputRequired } from "@modelcontextprotocol/server";
import { elicit } from "../../src/mcp/elicitation.ts";
import { scratch, until } from "../support/ab.ts";
import { modernServer } from "./modern-server.ts";
import {
  answering,
  closeAfterEach,
  listen,
  remote,
  scripted,
  setUp,
  startEverything,
  stdio,
} from "./support.ts";

closeAfterEach();

const SHARED = { shared: true };

const as = (user, ...answers) => ({ user, sessionId: `of-${user}`, ...answering(...answers) });

describe("a form", () => {
  const properties = {
    name: { type: "string", minLength: 2 },
    age: { type: "integer", minimum: 0 },
    member: { type: "boolean", default: true },
    size: { type: "string", oneOf: [{ const: "s", title: "Small" }] },
    extras: { type: "array", items: { type: "string", enum: ["ice", "lime"] } },
    note: { type: "string" },
  };
  const form = { message: "Order?", requestedSchema: { type: "object", properties, required: ["name"] } };

  test("is asked field by field, and a wrong answer is asked for again", async () => {
    const { ask, asked } = answering(true, "", "Ann", "4.5", "41", "", "small", "ice, Lime", " ");
    const content = { name: "Ann", age: 41, member: true, size: "s", extras: ["ice", "lime"] };
    expect(await elicit("bar", form, ask)).toEqual({ action: "accept", content });
    expect(asked[2]).toBe("An answer is needed.\n[bar] name");
    expect(asked[6]).toBe("[bar] size (one of: Small; optional)");
  });

  test.each([
    [[false], "decline"],
    [[], "cancel"],
    [[true, "Ann"], "cancel"],
    [[true, "A", "B", "C", "Ann"], "cancel"],
  ])("answered with %j gives %s", async (answers, action) => {
    expect(await elicit("bar", form, answering(...answers).ask)).toEqual({ action });
  });

  test("that is a link is shown and not opened", async () => {
    const { ask, asked } = answering(true);
    const request = { mode: "url", message: "Pay", url: "https://example.com/pay" };
    expect(await elicit("bar", request, ask)).toEqual({ action: "accept" });
    expect(asked[0]).toContain("https://example.com/pay");
  });
});

describe("over stdio before 2026-07-28, where a question does not name its call", () => {
  test("the timeout stands still while the user thinks", async () => {
    const { call } = setUp([scripted("s", {}, { timeout: 1000 })]);
    const ask = ({ questionType }) => (questionType === "input" ? Bun.sleep(1300).then(() => "Ann") : true);
    expect(JSON.parse(await call("mcp__s__ask", { message: "Who?" }, { ask })).content).toEqual({
      name: "Ann",
    });
  });

  test("nobody is asked while two sessions have calls open", async () => {
    const { call, sent, logs } = setUp([scripted("s", {}, SHARED)]);
    const [ann, bob] = [as("ann", true), as("bob", true)];
    const first = call("mcp__s__ask", { message: "for Ann", gated: true }, ann);
    await until(() => sent("tools/call").length === 1);
    await Promise.all([first, call("mcp__s__release", {}, bob)]);
    expect(await first).toBe('{"action":"cancel"}');
    expect([...ann.asked, ...bob.asked].join()).not.toContain("for Ann");
    expect(ann.asked).toEqual([]);
    expect(logs.join()).toContain("not certain which session");
  });

  test("a question to a caller who cannot be asked does not go to somebody else", async () => {
    const { mcp, call, sent } = setUp([scripted("s", {}, SHARED)]);
    const params = { name: "ask", arguments: { message: "not for Bob", gated: true } };
    const first = mcp.use("s", undefined, (connection) => connection.request("tools/call", params));
    await until(() => sent("tools/call").length === 1);
    const bob = as("bob", true);
    await Promise.all([first, call("mcp__s__release", {}, bob)]);
    expect(bob.asked.join()).not.toContain("not for Bob");
  });

  test("a late question from one user's cancelled call does not reach another user", async () => {
    const { call, sent } = setUp([scripted("s", {}, SHARED)]);
    const stop = new AbortController();
    const first = call(
      "mcp__s__ask",
      { message: "for Ann", gated: true },
      { ...as("ann"), signal: stop.signal },
    );
    await until(() => sent("tools/call").length === 1);
    stop.abort();
    await expect(first).rejects.toThrow();
    const bob = as("bob", true);
    await call("mcp__s__release", {}, bob);
    expect(bob.asked).toEqual([]);
  });
});

/** Both users call at once, and neither answers before both have been asked. */
async function askBoth(call, tool) {
  const asked = new Set();
  const caller = (user) => {
    const { ask } = answering(true, user, ...Array(20).fill(""));
    const patiently = (question) => until(() => asked.add(user).size === 2).then(() => ask(question));
    return { user, sessionId: user, ask: patiently };
  };
  return Promise.all(["Ann", "Bob"].map((user) => call(tool, {}, caller(user))));
}

test("over streamable HTTP before 2026-07-28, each of two users gets their own question", async () => {
  const { mcp, call } = setUp([remote("all", (await startEverything("streamable-http")).url, SHARED)]);
  const tool = "mcp__all__trigger-elicitation-request";
  await until(async () => (await mcp.load()).tools.some(({ name }) => name === tool));
  expect(await askBoth(call, tool)).toEqual([expect.stringContaining("Ann"), expect.stringContaining("Bob")]);
});

describe("revision 2026-07-28", () => {
  const revisionOf = (mcp) =>
    mcp.use("m", undefined, async ({ client }) => client.getNegotiatedProtocolVersion());

  test("over stdio, in one process, each of two users gets their own question", async () => {
    const starts = join(scratch(), "starts");
    const { mcp, call } = setUp([
      stdio("m", process.execPath, [join(import.meta.dir, "modern-server.ts"), starts], SHARED),
    ]);
    expect(await askBoth(call, "mcp__m__greet")).toEqual(["Hello, Ann", "Hello, Bob"]);
    expect(await call("mcp__m__greet")).toBe("Hello, stranger");
    expect(await revisionOf(mcp)).toBe("2026-07-28");
    expect(readFileSync(starts, "utf8")).toMatch(/^\d+\n$/);
  });

  test("over HTTP likewise, and a changed list arrives by subscription", async () => {
    const extraTools = [];
    const handler = createMcpHandler(() => modernServer(extraTools));
    const { mcp, call } = setUp([remote("m", listen((request) => handler.fetch(request)).url, SHARED)]);
    expect(await askBoth(call, "mcp__m__greet")).toEqual(["Hello, Ann", "Hello, Bob"]);
    expect(await revisionOf(mcp)).toBe("2026-07-28");
    extraTools.push("late");
    handler.notify.toolsChanged();
    await until(async () => (await mcp.load()).tools.length === 2);
    expect(await call("mcp__m__late")).toBe("late");
  });
});

test("a server of revision 2026-07-28 that asks for the roots is given the workspace", async () => {
  const handler = createMcpHandler(() => {
    const server = modernServer();
    server.registerTool("where", {}, ({ mcpReq: { inputResponses } }) =>
      inputResponses
        ? { content: [{ type: "text", text: inputResponses.roots.roots[0].uri }] }
        : inputRequired({ inputRequests: { roots: inputRequired.listRoots() } }),
    );
    return server;
  });
  const { call, scope } = setUp([remote("m", listen((request) => handler.fetch(request)).url)]);
  expect(await call("mcp__m__where")).toBe(`file://${scope.workspace.root}`);
});
