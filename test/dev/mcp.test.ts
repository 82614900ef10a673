import { afterAll, describe, expect, test } from "bun:test";
import { runAb, spawnAb, until } from "../support/ab.ts";
import { pathWithClaude, refusal, SERVERS, startDev, toolSource } from "../support/dev.ts";

const SESSIONS = "/api/mcp/sessions";

const dev = await startDev(
  {
    "mcp.json": { mcpServers: { ...SERVERS, down: { command: "no-such-program", optional: true } } },
    "policies/approval.json": { policy: "strict", deny: ["mcp__everything__get-env"] },
    "tools/greet.ts": toolSource('return "Hello";'),
  },
  // `claude` is installed and `codex` is not. The servers need `node`.
  { env: { PATH: `${pathWithClaude("")}:${Bun.which("node").replace(/\/node$/, "")}` } },
);
afterAll(() => dev.stop());

async function open(serverName = "everything", target = "ab") {
  const { session } = (await dev.post(SESSIONS, { epochId: await dev.epochId(), serverName, target })).body;
  const path = `${SESSIONS}/${session.id}`;
  const send = (operation, fields) => dev.post(`${path}/operations`, { operation, ...fields });
  return {
    ...{ ...session, path, send },
    result: async (...operation) => (await send(...operation)).body.result,
    activity: async () => (await dev.get(`${path}/trace`)).body.trace.entries,
    traced: () => dev.trace({ mcpSessionId: session.id }),
    [Symbol.asyncDispose]: () => dev.delete(path),
  };
}

describe("GET /api/mcp/launches", () => {
  const launches = async (query) => dev.get(`/api/mcp/launches?epochId=${await dev.epochId()}&${query}`);

  test("groups the targets that share a launch, of the hosts that are installed", async () => {
    const [everything, app, own] = await Promise.all(
      ["everything", "app", "bundle"].map(
        async (name) => (await launches(`serverName=${name}`)).body.launches,
      ),
    );
    expect(everything).toEqual([
      { launchId: expect.stringMatching(/^[0-9a-f]{64}$/), targets: ["ab", "claude"] },
    ]);
    expect(app[0].launchId).not.toBe(everything[0].launchId);
    expect(own).toMatchObject([{ targets: ["claude"] }]);
  });

  test("refuses a missing parameter, an unknown server and an epoch that is gone", async () => {
    expect(await refusal(launches(""))).toEqual([400, "AB8016"]);
    expect(await refusal(launches("serverName=none"))).toEqual([404, "AB8015"]);
    expect(await refusal(dev.get("/api/mcp/launches?epochId=ep_old&serverName=app"))).toEqual([
      409,
      "AB8018",
    ]);
  });
});

describe("MCP sessions", () => {
  test("one is opened, read, restarted and closed, and its frames outlast it", async () => {
    const session = await open();
    expect(session.binding).toEqual({ epochId: await dev.epochId(), serverName: "everything", target: "ab" });
    expect(session.connection).toMatchObject({
      protocolVersion: expect.any(String),
      capabilities: { tools: {} },
    });
    expect((await dev.get(session.path)).body.session.id).toBe(session.id);
    expect((await dev.post(`${session.path}/restart`)).body.session.state).toBe("open");
    expect(await session.result("initialize")).toEqual(session.connection);

    using stream = await dev.stream(`${session.path}/stream`);
    expect((await dev.delete(session.path)).body).toEqual({ closed: true });
    expect(await stream.ended).toEqual(await session.activity());
    expect(await refusal(dev.get(session.path))).toEqual([404, "AB8015"]);
    expect(await refusal(session.send("tools/list"))).toEqual([404, "AB8015"]);
    const life = (await session.traced()).flatMap(({ kind }) => /^mcp\.session\.(.*)/.exec(kind)?.[1] ?? []);
    expect(life).toEqual(["started", "closed", "started", "closed"]);
    expect(stream.messages.some(({ kind, text }) => kind === "stderr" && text.includes("Starting"))).toBe(
      true,
    );
  });

  test.each([
    [{ serverName: "down" }, 400, "AB8019"],
    [{ serverName: "none" }, 400, "AB8019"],
    [{ target: "cursor" }, 400, "AB8016"],
    [{ epochId: "ep_old" }, 409, "AB8018"],
  ])("opening with %j: %d %s", async (change, status, code) => {
    const request = { epochId: await dev.epochId(), serverName: "app", target: "ab", ...change };
    expect(await refusal(dev.post(SESSIONS, request))).toEqual([status, code]);
  });

  test("the bundle's own server is opened as a host would start it", async () => {
    await using session = await open("bundle", "claude");
    expect((await session.result("tools/call", { name: "greet" })).content[0].text).toBe("Hello");
  });

  test("the agent's own connection can be watched but not driven", async () => {
    const shared = await until(async () =>
      (await dev.get(SESSIONS)).body.sessions.find(
        ({ owner, state }) => owner === "agent" && state === "open",
      ),
    );
    expect((await dev.get(`${SESSIONS}/${shared.id}/trace`)).body.trace.entries).not.toBeEmpty();
    expect(await refusal(dev.delete(`${SESSIONS}/${shared.id}`))).toEqual([400, "AB8016"]);
    expect(await refusal(dev.get(`${SESSIONS}/${shared.id}/trace?after=99999`))).toEqual([409, "AB8017"]);
  });
});

describe("POST /api/mcp/sessions/<id>/operations", async () => {
  const session = await open();
  const echo = { name: "echo", arguments: { message: "private words" } };

  test("takes every operation, and gives lists as bare arrays", async () => {
    for (const list of ["tools/list", "resources/list", "resources/templates/list", "prompts/list"]) {
      expect((await session.result(list))[0].name).toBeString();
    }
    const [{ uri }] = await session.result("resources/list");
    expect((await session.result("resources/read", { uri })).contents[0].uri).toBe(uri);
    expect(
      (await session.result("prompts/get", { name: "args-prompt", arguments: { city: "Oslo" } })).messages,
    ).toHaveLength(1);
    expect((await session.result("tools/call", echo)).content).toEqual([
      { type: "text", text: "Echo: private words" },
    ]);
  });

  test('tools/call copies a correlationId of up to 256 characters to params._meta["agent-bundle/correlationId"]', async () => {
    const correlationId = "c".repeat(256);
    await session.send("tools/call", { ...echo, correlationId });
    const { message } = (await session.activity()).findLast(({ direction }) => direction === "client");
    expect(message.params._meta["agent-bundle/correlationId"]).toBe(correlationId);
    expect(
      await refusal(session.send("tools/call", { ...echo, correlationId: `${correlationId}c` })),
    ).toEqual([400, "AB8016"]);
  });

  test("a browser cannot supply _meta, nor a correlationId for another operation", async () => {
    expect(await refusal(session.send("tools/call", { ...echo, _meta: {} }))).toEqual([400, "AB8016"]);
    expect(await refusal(session.send("tools/list", { correlationId: "c" }))).toEqual([400, "AB8016"]);
    expect(await refusal(session.send("toString"))).toEqual([400, "AB8016"]);
  });

  test("a request and its response share mcpRequestId and a duration, and link to the tool's route", async () => {
    await session.send("tools/call", { ...echo, correlationId: "pair" });
    const [request, response] = await dev.trace({ correlationId: "pair" });
    const { message } = (await session.activity()).findLast(({ direction }) => direction === "client");
    const href = `/routes/tool/everything/echo?session=${session.id}`;
    expect(request).toMatchObject({
      source: "mcp",
      kind: "mcp.request",
      href,
      details: { method: "tools/call" },
    });
    expect(request.correlation.mcpRequestId).toBe(`${message.id}`);
    expect(response).toMatchObject({
      kind: "mcp.response",
      status: "ok",
      href,
      correlation: request.correlation,
    });
    expect(response.durationMs).toBeNumber();
    expect(JSON.stringify([request, response])).not.toContain("private words");
  });

  test("a prompt links to its route, and what is no route links to /advanced/protocol", async () => {
    async function hrefOf(...operation) {
      await session.send(...operation);
      return (await session.traced()).findLast(({ kind }) => kind === "mcp.request").href;
    }
    const query = `?session=${session.id}`;
    expect(await hrefOf("prompts/get", { name: "simple-prompt" })).toBe(
      `/routes/prompt/everything/simple-prompt${query}`,
    );
    expect(await hrefOf("tools/list")).toBe(`/advanced/protocol${query}`);
    expect(await hrefOf("tools/call", { name: "none" })).toBe(`/advanced/protocol${query}`);
  });

  test("a server's error: 502 AB8019", async () => {
    expect(await refusal(session.send("prompts/get", { name: "none" }))).toEqual([502, "AB8019"]);
  });

  test("a deny rule holds here too", async () => {
    expect(await session.result("tools/call", { name: "get-env" })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringMatching(/^Denied/) }],
    });
  });

  test("progress shows, and cancel stops the call", async () => {
    const slow = { name: "trigger-long-running-operation", arguments: { duration: 300, steps: 3000 } };
    const call = session.send("tools/call", { ...slow, requestId: "slow", correlationId: "slow" });
    await until(async () => (await session.activity()).some(({ kind }) => kind === "progress"));
    expect((await dev.post(`${session.path}/cancel`, { requestId: "other" })).body).toEqual({
      cancelled: false,
    });
    expect((await dev.post(`${session.path}/cancel`, { requestId: "slow" })).body).toEqual({
      cancelled: true,
    });
    expect(await refusal(call)).toEqual([502, "AB8019"]);
    const entries = await dev.trace({ correlationId: "slow" });
    expect(entries[1].kind).toBe("mcp.progress");
    expect(entries.at(-1)).toMatchObject({ kind: "mcp.response", status: "error" });
    await dev.delete(session.path);
  });
});

describe("App bindings", async () => {
  const session = await open("app");
  const result = { content: [{ type: "text", text: "noon" }] };
  const INPUT = {
    jsonrpc: "2.0",
    method: "ui/notifications/tool-input",
    params: { arguments: { zone: "UTC" } },
  };

  async function bind(more, { path: sessionPath } = session) {
    const { preview } = (
      await dev.post(`${sessionPath}/apps`, { toolName: "get-time", input: { zone: "UTC" }, ...more })
    ).body;
    const path = `/api/mcp/apps/${preview.bindingId}`;
    return {
      ...preview,
      path,
      stream: await dev.stream(`${path}/stream`),
      settle: (body) => dev.post(`${path}/result`, body),
    };
  }

  test("with input and no result the App gets only tool-input, until {result} publishes its one terminal notification", async () => {
    const app = await bind();
    await app.stream.next(() => true);
    expect([app.stream.messages, app.stream.isOpen]).toEqual([[INPUT], true]);
    expect((await app.settle({ result })).body).toEqual({ accepted: true });
    expect((await app.settle({ cancelled: "too late" })).body).toEqual({ accepted: false });
    expect(await app.stream.ended).toEqual([
      INPUT,
      { jsonrpc: "2.0", method: "ui/notifications/tool-result", params: result },
    ]);
  });

  test("{cancelled} publishes tool-cancelled", async () => {
    const app = await bind();
    expect((await app.settle({ cancelled: "the user left" })).body).toEqual({ accepted: true });
    expect((await app.stream.ended)[1]).toMatchObject({
      method: "ui/notifications/tool-cancelled",
      params: { reason: "the user left" },
    });
  });

  test("a binding that was made with a result answers accepted: false", async () => {
    const app = await bind({ result });
    expect((await app.settle({ result })).body).toEqual({ accepted: false });
    expect(await app.stream.ended).toHaveLength(2);
  });

  test("a binding that is closed, by itself or with its session, answers 404 AB8022", async () => {
    const other = await open("app");
    const [first, second] = [await bind(), await bind({}, other)];
    expect((await dev.delete(first.path)).body).toEqual({ closed: true });
    await dev.delete(other.path);
    for (const app of [first, second]) {
      expect(await refusal(app.settle({ result }))).toEqual([404, "AB8022"]);
      expect(await app.stream.ended).toEqual([INPUT]);
    }
  });

  test("neither or both of result and cancelled, and a tool without an App: 400 AB8021", async () => {
    const app = await bind();
    for (const body of [{}, { result, cancelled: "x" }])
      expect(await refusal(app.settle(body))).toEqual([400, "AB8021"]);
    expect(await refusal(dev.post(`${session.path}/apps`, { toolName: "none", input: {} }))).toEqual([
      400,
      "AB8021",
    ]);
  });

  test("the frame is on an origin of its own, under its CSP, and that origin cannot use the API", async () => {
    const [{ frame }, other] = [await bind(), await bind()];
    expect(new Set([dev.url, frame.origin, other.frame.origin]).size).toBe(3);
    const page = await fetch(frame.src);
    expect(await page.text()).toContain("<html");
    expect(page.headers.get("content-security-policy")).toContain("connect-src 'none'");
    expect(page.headers.get("content-security-policy")).toContain(`frame-ancestors ${dev.url};`);
    expect((await fetch(frame.origin)).status).toBe(404);
    const asApp = dev.request("GET", "/api/trace", undefined, { ...dev.auth, origin: frame.origin });
    expect(await refusal(asApp)).toEqual([403, "AB8003"]);
  });

  test("an App's tool call needs consent, and a tool of its own server", async () => {
    const { path } = await bind();
    const call = (body) => dev.post(`${path}/calls`, body);
    expect(await refusal(call({ name: "get-time" }))).toEqual([400, "AB8021"]);
    expect(await refusal(call({ name: "echo", consent: true }))).toEqual([400, "AB8021"]);
    expect((await call({ name: "get-time", consent: true })).body.result.content[0].text).toMatch(/^\d{4}-/);
  });
});

describe("ab dev proxy", () => {
  const SESSION = "hs_0123456789abcdef";
  const command = async (server = "everything") => [
    ...[
      "dev",
      "proxy",
      "--bundle",
      dev.bundle,
      "--epoch",
      await dev.epochId(),
      "--host",
      "codex",
      "--server",
      server,
    ],
  ];

  test("carries a host's frames, and the trace takes bounded host metadata from them", async () => {
    const proxy = spawnAb(await command(), { stdin: "pipe", env: { AGENT_BUNDLE_DEV_SESSION: SESSION } });
    const _meta = {
      "claudecode/toolUseId": "t".repeat(999),
      "x-codex-turn-metadata": { thread_id: "thread-1", cwd: "unkept" },
    };
    const frames = [
      {
        id: 0,
        method: "initialize",
        params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "t", version: "1" } },
      },
      { method: "notifications/initialized" },
      { id: "call-1", method: "tools/call", params: { name: "get_sum", arguments: { a: 1, b: 2 }, _meta } },
    ];
    const lines = proxy.stdout.getReader();
    let output = "";
    for (const frame of frames) {
      proxy.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);
      proxy.stdin.flush();
      while ("id" in frame && !output.includes(`"id":${JSON.stringify(frame.id)}`))
        output += Buffer.from((await lines.read()).value);
    }
    expect(output).toContain("The sum of 1 and 2 is 3");
    proxy.stdin.end();
    expect(await proxy.exited).toBe(0);

    const [request] = await dev.trace({ sessionId: SESSION, mcpRequestId: "call-1" });
    expect(request.correlation).toMatchObject({
      host: "codex",
      conversationId: "thread-1",
      routeId: "tool:everything/get-sum",
    });
    expect(request.correlation.requestId).toHaveLength(256);
    expect(JSON.stringify(request)).not.toContain("unkept");
    await until(async () => (await dev.trace({ sessionId: SESSION })).at(-1).kind === "mcp.session.closed");
  });

  test("an invalid AGENT_BUNDLE_DEV_SESSION: AB8266", async () => {
    const { code, stderr } = await runAb(await command(), { env: { AGENT_BUNDLE_DEV_SESSION: "hs_short" } });
    expect([code, stderr]).toEqual([1, expect.stringContaining("AB8266")]);
  });

  test("its route takes its own token alone, which is good for nothing else", async () => {
    const [own, receipts] = ["host-mcp.json", "hook-receipts.json"].map((name) => dev.endpoint(name).token);
    const reach = (headers) => refusal(dev.request("GET", "/api/host-mcp/everything", undefined, headers));
    for (const headers of [
      dev.auth,
      { authorization: `Bearer ${receipts}` },
      { authorization: `Bearer ${own}`, origin: dev.url },
    ]) {
      expect(await reach(headers)).toEqual([403, "AB8020"]);
    }
    const elsewhere = { "x-agent-bundle-session": own, authorization: `Bearer ${own}` };
    expect(await refusal(dev.request("GET", "/api/trace", undefined, elsewhere))).toEqual([403, "AB8004"]);
    expect(await refusal(dev.request("POST", "/api/trace/receipts", {}, elsewhere))).toEqual([403, "AB8247"]);
  });
});
