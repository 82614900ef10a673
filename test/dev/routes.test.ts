import { afterAll, describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { applyRenderEvent } from "../../src/wire/dev/document.ts";
import { refusal, SERVERS, startDev, toolSource } from "../support/dev.ts";
import { FOREVER } from "../support/mocks/mock-model.ts";

const HOOK = `export default ({ toolInput, host }) => {
  if (toolInput?.command === "explode") throw new Error("the hook broke");
  if (/^rm /.test(toolInput?.command)) return { outcome: "deny", reason: "no rm in " + host };
  if (toolInput?.name === "nobody") return { outcome: "continue", updatedInput: { name: "somebody" } };
};`;

const WORDS = Array.from({ length: 40 }, (_, index) => `word${index}`).join(" ");
const MODEL = {
  talk: () => ({ text: WORDS, paceMs: 5 }),
  hang: () => ({ text: "one two", hold: FOREVER }),
  ramble: () => ({ text: "On and on", stop: "length" }),
  fail: () => ({ status: 400, error: "no such model" }),
  who: ({ system }) => (system.includes("You review code.") ? "the reviewer" : "the agent"),
  call: ({ last }) =>
    last.role === "tool"
      ? `Got: ${last.text}`
      : { calls: [{ tool: "mcp__everything__echo", args: { message: "hi" } }] },
};

const dev = await startDev(
  {
    "AGENTS.md": "Be brief.",
    "USER.md": "## Home\nLives in Oslo.",
    "mcp.json": { mcpServers: { ...SERVERS, down: { command: "no-such-program", optional: true } } },
    "policies/approval.json": { policy: "strict", deny: ["secret", "mcp__everything__get-env"] },
    "tools/greet.ts": toolSource('console.log("greeting", input.name); return "Hello, " + input.name;'),
    "tools/secret.ts": toolSource('return "classified";'),
    "hooks/tool/before.ts": HOOK,
    "subagents/reviewer.md": "---\ndescription: Reviews\n---\nYou review code.",
    "skills/report/SKILL.md": "---\nname: report\ndescription: Writes reports\n---\n# Report\n",
    "skills/report/scripts/args.sh": 'printf "[%s]" "$@"; exit "${1:-0}"',
    "skills/report/wait": "#!/bin/sh\necho waiting; sleep 300",
  },
  { replies: (request) => MODEL[request.messages[0].text](request) },
);
afterAll(() => dev[Symbol.asyncDispose]());

const follow = (id) => dev.stream(`/api/routes/invocations/${id}/stream`);
const cancel = async (id) => (await dev.post(`/api/routes/invocations/${id}/cancel`)).body.invocation;
const kinds = async (correlation) => (await dev.trace(correlation)).map(({ kind }) => kind);

describe("the bundle, as the Workbench sees it", () => {
  test("the manifest lists routes of every kind with their input schemas, and why some are missing", async () => {
    const { routes, problems } = (await dev.get("/api/routes/manifest")).body.manifest;
    const byId = Object.fromEntries(routes.map((route) => [route.id, route]));
    expect(Object.keys(byId)).toEqual(
      expect.arrayContaining([
        ...["agent:main", "agent:reviewer", "tool:builtin/read", "tool:bundle/greet", "tool:everything/echo"],
        ...["resource:everything/features.md", "prompt:everything/args-prompt", "app:app/get-time"],
        ...["event:tool/before", "script:report/scripts/args.sh", "script:report/wait"],
      ]),
    );
    expect(byId["tool:everything/echo"].inputSchema.required).toEqual(["message"]);
    expect(byId["event:tool/before"].fixtures[0].inputs.claude).toMatchObject({ tool_name: "Bash" });
    expect(problems).toEqual([{ source: "mcp:down", message: expect.stringContaining("no-such-program") }]);
  });

  test("a route of a server that is down says so", async () => {
    const { body } = await dev.post("/api/routes/invocations", { routeId: "tool:down/any" });
    expect(body.diagnostic).toEqual({ code: "AB8231", message: expect.stringContaining("no-such-program") });
  });

  test("the bundle, a skill and the context", async () => {
    expect((await dev.get("/api/project/bundle")).body.bundle).toMatchObject({
      instructions: "Be brief.",
      skills: [{ name: "report" }],
      policy: { policy: "strict", deny: ["secret", "mcp__everything__get-env"] },
    });
    expect((await dev.get("/api/project/skill?name=report")).body.skill.markdown).toBe("# Report");
    expect(await refusal(dev.get("/api/project/skill?name=../x"))).toEqual([404, "AB8012"]);
    const { parts } = (await dev.get("/api/project/context")).body.context;
    expect(parts).toContainEqual({ kind: "instructions", label: "AGENTS.md", tokens: 3 });
    expect(new Set(parts.map(({ kind }) => kind))).toEqual(
      new Set(["instructions", "skills", "memory", "tools"]),
    );
  });
});

describe("tool routes", () => {
  test("running one is the approval, and the hook still sees and changes the call", async () => {
    expect((await dev.invoke("tool:bundle/greet", { name: "nobody" })).projection.cli.text).toBe(
      "Hello, somebody",
    );
    const { outcome } = await dev.invoke("tool:builtin/bash", { command: "rm AGENTS.md" });
    expect(outcome).toEqual({ kind: "represented-error", summary: "Denied: no rm in ab" });
    expect(existsSync(join(dev.bundle, "AGENTS.md"))).toBe(true);
  });

  test.each([
    ["tool:bundle/secret", undefined],
    ["tool:bundle/secret", "claude"],
    ["tool:everything/get-env", undefined],
  ])("a deny rule stops %s (host: %s)", async (routeId, host) => {
    const { outcome } = await dev.invoke(routeId, {}, { host });
    expect(outcome).toEqual({ kind: "represented-error", summary: expect.stringMatching(/^Denied/) });
  });

  test("the model's tools cannot read the dev server's tokens", async () => {
    const path = ".agent-bundle/host-mcp.json";
    expect((await dev.invoke("tool:builtin/read", { path })).outcome?.kind).not.toBe("success");
  });

  test("an MCP tool's frames carry the invocation's correlation", async () => {
    const { id, result } = await dev.invoke(
      "tool:everything/get-sum",
      { a: 2, b: 3 },
      { correlationId: "sum" },
    );
    expect(result.content[0].text).toContain("5");
    expect(await kinds({ invocationId: id, correlationId: "sum" })).toEqual(
      expect.arrayContaining(["mcp.request", "mcp.response"]),
    );
  });
});

describe("resource, prompt and App routes", () => {
  test("a resource is read, and a template takes its variables", async () => {
    const { document } = await dev.invoke("resource:everything/features.md");
    expect(document.root.children[0].kind).toBe("markdown");
    const { result } = await dev.invoke("resource:everything/Dynamic Text Resource", { resourceId: "7" });
    expect(result.contents[0].uri).toEndWith("/7");
  });

  test("a prompt takes its arguments", async () => {
    const { result } = await dev.invoke("prompt:everything/args-prompt", { city: "Oslo" });
    expect(result.messages[0].content.text).toContain("Oslo");
  });

  test("an App is previewed, not invoked", async () => {
    expect(await refusal(dev.post("/api/routes/invocations", { routeId: "app:app/get-time" }))).toEqual([
      400,
      "AB8237",
    ]);
  });
});

describe("event routes", () => {
  const event = (input, more) => dev.invoke("event:tool/before", input, more);

  test("a fixture stands for the input", async () => {
    expect(await event(undefined, { fixtureId: "sample" })).toMatchObject({
      input: { toolName: "bash" },
      result: { outcome: "continue" },
    });
  });

  test("a deny is a represented error, projected for each host", async () => {
    const { outcome, projection } = await event({ toolName: "bash", toolInput: { command: "rm x" } });
    expect(outcome).toEqual({ kind: "represented-error", summary: "no rm in ab" });
    expect(projection.hosts.map(({ native }) => native.hookSpecificOutput.permissionDecision)).toEqual([
      "deny",
      "deny",
    ]);
  });

  test("a hook that throws fails the run", async () => {
    const { status, diagnostics } = await event({ toolName: "bash", toolInput: { command: "explode" } });
    expect([status, diagnostics[0].code]).toEqual(["failed", "AB8236"]);
  });

  test.each(["claude", "codex"])(
    "with host %s, a native payload goes through the wrapper, whose receipt joins the run",
    async (host) => {
      const { id, outcome } = await event({ tool_name: "Bash", tool_input: { command: "rm x" } }, { host });
      expect(outcome).toEqual({ kind: "represented-error", summary: `no rm in ${host}` });
      expect(await kinds({ invocationId: id, host })).toEqual([
        ...["invocation.started", "hook.received", "kernel.handler.start", "kernel.handler.outcome"],
        ...["hook.completed", "invocation.completed"],
      ]);
    },
  );
});

describe("script routes", () => {
  test("args arrive as they are, and an exit status is the outcome", async () => {
    const args = ["3", "a b", "$(touch x)", "it's", ""];
    const { outcome, result } = await dev.invoke("script:report/scripts/args.sh", undefined, { args });
    expect(outcome).toEqual({ kind: "process-exit", exitCode: 3 });
    expect(result.output).toStartWith("[3][a b][$(touch x)][it's][]");
    expect((await dev.invoke("script:report/scripts/args.sh")).outcome).toEqual({ kind: "success" });
  });

  test("output streams, and the script can be cancelled", async () => {
    const { id } = await dev.invoke("script:report/wait", undefined, { stream: true });
    using stream = await follow(id);
    await stream.next(({ data }) => data.event?.text === "waiting\n");
    expect((await cancel(id)).status).toBe("cancelled");
  });
});

describe("agent routes", () => {
  test("text streams in pieces, and the document is not sent again for each", async () => {
    const { events, document, result, providers } = await dev.invoke("agent:main", { prompt: "talk" });
    const pieces = events.filter(({ text }) => text);
    expect(pieces.reduce(applyRenderEvent, { draft: "" }).draft).toBe(WORDS);
    expect(events.filter((event) => event.document)).toHaveLength(3);
    expect([result.content, document.root.children]).toEqual([WORDS, [{ kind: "markdown", text: WORDS }]]);
    expect(providers).toMatchObject([{ id: "model" }]);
  });

  test("a subagent answers for itself", async () => {
    expect((await dev.invoke("agent:reviewer", { prompt: "who" })).result.content).toBe("the reviewer");
  });

  test("its approvals arrive on the chat socket", async () => {
    const chat = await dev.chat();
    const answered = chat.next("question").then((question) => chat.answer(question, true));
    const { result, document, providers } = await dev.invoke("agent:main", { prompt: "call" });
    await answered;
    expect(result.content).toBe("Got: Echo: hi");
    expect(document.root.children[0]).toMatchObject({ title: "mcp__everything__echo" });
    expect(providers.map(({ id }) => id)).toEqual(["model", "mcp:everything"]);
  });

  test("cancelling ends the model's request", async () => {
    const { id } = await dev.invoke("agent:main", { prompt: "hang" }, { stream: true });
    using stream = await follow(id);
    await stream.next(({ data }) => data.event?.text);
    const { signal } = dev.model.requests.at(-1);
    const aborted = new Promise((resolve) => signal.addEventListener("abort", resolve));
    expect((await cancel(id)).status).toBe("cancelled");
    await aborted;
  });

  test("a cut-off reply fails the run", async () => {
    const { id, diagnostics } = await dev.invoke("agent:main", { prompt: "ramble" });
    expect(diagnostics[0].message).toContain("cut off");
    expect((await kinds({ invocationId: id })).slice(-2)).toEqual([
      "kernel.turn.failed",
      "invocation.failed",
    ]);
  });

  test("a model's refusal fails the run, and leaves nothing running in the trace", async () => {
    const { id, diagnostics } = await dev.invoke("agent:main", { prompt: "fail" });
    expect(diagnostics[0].message).toContain("no such model");
    expect((await kinds({ invocationId: id })).slice(-3)).toEqual([
      "kernel.model.failed",
      "kernel.turn.failed",
      "invocation.failed",
    ]);
  });
});

test("a chat turn is in the trace under the id of its message, without what was said", async () => {
  const chat = await dev.chat();
  const sessionId = await chat.create();
  const id = chat.send("session-message", { sessionId, content: "call" });
  await chat.answer(await chat.next("question"), true);
  await chat.end(id);
  const entries = await dev.trace({ correlationId: id, sessionId });
  expect(entries.map(({ kind }) => kind.replace("kernel.", ""))).toEqual([
    ...[
      "turn.started",
      "model.started",
      "model.completed",
      "tool.started",
      "handler.start",
      "handler.outcome",
    ],
    ...["approval.requested", "approval.closed", "mcp.request", "mcp.response", "tool.completed"],
    ...["model.started", "model.completed", "turn.completed"],
  ]);
  expect(entries.at(-1)).toMatchObject({
    href: `/chat?session=${sessionId}`,
    durationMs: expect.any(Number),
  });
  expect(JSON.stringify(entries)).not.toContain("Echo: hi");
});

test("a turn's first hooks belong to it, and the session's last hook to no turn", async () => {
  const hook = "export default () => {};";
  await using hooked = await startDev(
    { "hooks/prompt/submit.ts": hook, "hooks/session/end.ts": hook },
    { replies: "ok" },
  );
  const chat = await hooked.chat();
  const sessionId = await chat.create();
  const turns = [await chat.say(sessionId, "one"), await chat.say(sessionId, "two")];
  await chat.request("session-close", { sessionId });
  const hooks = (await hooked.trace({ sessionId })).filter(({ kind }) => kind === "kernel.handler.start");
  expect(hooks.map(({ correlation }) => correlation.correlationId)).toEqual([
    ...turns.map(({ requestId }) => requestId),
    undefined,
  ]);
});

describe("runtime runs", () => {
  const RUNS = "/api/runtime/runs";
  const greet = { surfaceId: "tool:bundle/greet", target: "ab", input: { name: "Ada" } };

  test("GET /api/runtime/surfaces lists hooks and tools with their targets", async () => {
    const { surfaces } = (await dev.get("/api/runtime/surfaces")).body;
    expect(surfaces.find(({ kind }) => kind === "hook")).toMatchObject({
      id: "event:tool/before",
      targets: ["ab", "claude", "codex"],
      fixtures: [{ id: "sample" }],
    });
  });

  test.each(["ab", "claude", "codex"])(
    "POST runs a tool as %s would, and GET /<id> reads the run",
    async (target) => {
      const epochId = await dev.epochId();
      const { run } = (await dev.post(RUNS, { ...greet, target, expectedGenerationId: epochId })).body;
      expect(run).toMatchObject({
        ...greet,
        target,
        status: "succeeded",
        vector: { runtimeGenerationId: epochId },
      });
      expect(run.result).toEqual({ content: [{ type: "text", text: "Hello, Ada" }] });
      expect((await dev.get(`${RUNS}/${run.id}`)).body).toEqual({ run });
      expect((await dev.get(`/api/routes/invocations/${run.id}`)).body.invocation.result).toEqual(run.result);
    },
  );

  test("POST takes a fixture, and GET lists runs newest first", async () => {
    const first = (await dev.post(RUNS, greet)).body.run;
    const request = { surfaceId: "event:tool/before", target: "codex", input: {}, fixtureId: "sample" };
    const second = (await dev.post(RUNS, request)).body.run;
    expect(second).toMatchObject({ fixtureId: "sample", result: { outcome: "continue" } });
    expect((await dev.get(RUNS)).body.runs.slice(0, 2)).toEqual([second, first]);
  });

  test.each([
    [{ input: undefined }, 400, "AB8203"],
    [{ extra: 1 }, 400, "AB8203"],
    [{ target: "cursor" }, 400, "AB8203"],
    [{ surfaceId: "agent:main" }, 400, "AB8203"],
    [{ surfaceId: "tool:bundle/none" }, 400, "AB8203"],
    [{ fixtureId: "none" }, 400, "AB8203"],
    [{ expectedGenerationId: "ep_old" }, 409, "AB8204"],
  ])("POST refuses %j with %d %s", async (change, status, code) => {
    expect(await refusal(dev.post(RUNS, { ...greet, ...change }))).toEqual([status, code]);
  });

  test("an unknown run: 404 AB8201", async () => {
    expect(await refusal(dev.get(`${RUNS}/inv_none`))).toEqual([404, "AB8201"]);
  });
});
