import { expect, test } from "bun:test";
import { join } from "node:path";
import { call, reply } from "../serve/front-ends-support.ts";
import { PROTOCOLS } from "../serve/protocols.ts";
import { ROOT, scratch, until } from "../support/ab.ts";
import { oneShot } from "../support/agent.ts";
import { startOtlp } from "../support/otlp.ts";
import { served } from "../support/socket.ts";

const CAPTURE = { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" };
const PARENT = "b7ad6b7169203331";
const newTraceId = () => crypto.randomUUID().replaceAll("-", "");
const named = (spans, name) => spans.find((span) => span.name === name);

test("an incoming trace goes on through the turn into an MCP call, on every protocol", async () => {
  using otlp = startOtlp();
  const tools = [{ name: "meta", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }];
  const args = [join(ROOT, "test/mcp/scripted-server.ts"), JSON.stringify({ tools })];
  const files = { "mcp.json": { mcpServers: { far: { command: process.execPath, args } } } };
  await using s = await served(reply, {
    files,
    args: ["--allow", "mcp__far__meta"],
    env: { ...otlp.env, OTEL_SERVICE_NAME: "helpdesk" },
  });
  const prompt = call("mcp__far__meta", {});

  for (const [protocol, say] of Object.entries(PROTOCOLS)) {
    const traceId = newTraceId();
    const trace = { traceparent: `00-${traceId}-${PARENT}-01`, tracestate: "vendor=1" };
    const answer = await say(s.server.url, s.server.token, prompt, trace);
    const own = () => otlp.spans.filter((span) => span.traceId === traceId);
    const turn = await until(() => named(own(), "invoke_agent test-agent"));
    expect(turn).toMatchObject({
      parentSpanId: PARENT,
      attributes: { "ab.protocol": protocol },
      resource: { "service.name": "helpdesk" },
    });
    const steps = own().filter(({ parentSpanId }) => parentSpanId === turn.spanId);
    const chat = "chat claude-sonnet-4-6";
    expect(steps.map(({ name }) => name)).toEqual([chat, "execute_tool mcp__far__meta", chat]);
    expect(answer).toContain(`00-${traceId}-${steps[1].spanId}-01`);
    expect(answer).toContain("vendor=1");
  }

  const unsampled = newTraceId();
  const { url, token } = s.server;
  expect(
    await PROTOCOLS.openai(url, token, prompt, { traceparent: `00-${unsampled}-${PARENT}-00` }),
  ).toContain(unsampled);
  expect(await PROTOCOLS.socket(url, token, "say fine", { traceparent: "nonsense" })).toContain("fine");
  expect(await s.server.stop()).toBe(0);
  expect(otlp.spans.filter(({ traceId }) => traceId === unsampled)).toEqual([]);
  const turns = otlp.points.filter(({ name }) => name === "gen_ai.invoke_agent.duration");
  expect(turns.reduce((sum, { count }) => sum + count, 0)).toBe(6);
});

/** Every text that a user, a model, a tool or a provider wrote holds "PRIVATE". */
function privateRun() {
  const usage = { input: 1000, output: 100 };
  const calls = [
    { tool: "read", args: { path: "PRIVATE-missing" } },
    { tool: "PRIVATE_tool", args: { note: "made-up-anthropic-key" } },
    { tool: "task", args: { agent: "helper", prompt: "PRIVATE job" } },
  ];
  const main = [
    { text: "PRIVATE remark", calls, usage },
    { status: 400, error: "PRIVATE complaint" },
  ];
  return oneShot(
    ({ system, last }) =>
      system.includes("PRIVATE helper")
        ? { text: "PRIVATE result", usage }
        : main[Number(last.role === "tool")],
    {
      "subagents/helper.md": "---\ndescription: Helps.\n---\nPRIVATE helper\n",
      "policies/approval.json": { policy: "trusted" },
    },
  );
}

test("a run is exported as it exits, in the GenAI conventions and without content", async () => {
  using otlp = startOtlp();
  using s = privateRun();
  const traceId = newTraceId();
  const variables = `OTEL_EXPORTER_OTLP_ENDPOINT=${otlp.env.OTEL_EXPORTER_OTLP_ENDPOINT}\nOTEL_EXPORTER_OTLP_HEADERS=x-team=a`;
  const env = { ...s.env, TRACEPARENT: `00-${traceId}-${PARENT}-01` };
  const file = join(scratch({ variables }), "variables");
  expect((await s.run("PRIVATE prompt", ["--env-file", file], { env })).stderr).toContain(
    "PRIVATE complaint",
  );

  expect(otlp.raw()).not.toContain("PRIVATE");
  expect(otlp.requests.map(({ headers }) => headers.get("x-team"))).toEqual(["a", "a"]);
  const [first, inner, failed] = otlp.spans.filter(({ name }) => name.startsWith("chat"));
  expect(first).toMatchObject({
    traceId,
    kind: 3,
    attributes: {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": "anthropic",
      "gen_ai.request.model": "claude-sonnet-4-6",
      "gen_ai.response.finish_reasons": ["tool_call"],
      "gen_ai.usage.input_tokens": 1000,
      "gen_ai.usage.output_tokens": 100,
    },
  });
  expect(inner.parentSpanId).toBe(named(otlp.spans, "execute_tool task").spanId);
  expect(failed).toMatchObject({ status: { code: 2 }, attributes: { "error.type": "MODEL_ERROR" } });
  expect(named(otlp.spans, "execute_tool read").attributes["error.type"]).toBe("tool_error");
  const tokens = otlp.points.filter(({ name }) => name === "gen_ai.client.token.usage");
  expect(tokens.map(({ attributes, sum }) => [attributes["gen_ai.token.type"], sum])).toEqual([
    ["input", 2000],
    ["output", 200],
  ]);
  expect(named(otlp.points, "ab.cost").sum).toBeCloseTo(0.009, 8);
});

test("content is exported when the operator asks, with secrets masked", async () => {
  using otlp = startOtlp();
  using s = privateRun();
  await s.run("PRIVATE prompt", [], {
    env: { ...s.env, ...otlp.env, ...CAPTURE, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" },
  });
  const { attributes } = named(otlp.spans, "chat claude-sonnet-4-6");
  expect(JSON.parse(attributes["gen_ai.input.messages"])).toEqual([
    { role: "user", parts: [{ type: "text", content: "PRIVATE prompt" }] },
  ]);
  expect(attributes["gen_ai.output.messages"]).toContain("PRIVATE remark");
  expect(named(otlp.spans, "execute_tool task").attributes["gen_ai.tool.call.result"]).toContain(
    "PRIVATE result",
  );
  expect(named(otlp.spans, "invoke_agent test-agent").status.message).toContain("PRIVATE complaint");
  expect(otlp.raw()).not.toContain("made-up-anthropic-key");
});

test("a variable that --allow-env names is masked, as in the audit log", async () => {
  using otlp = startOtlp();
  using s = oneShot("It is made-up-dsn");
  const env = { ...s.env, ...otlp.env, ...CAPTURE, SHOP_DSN: "made-up-dsn" };
  await s.run("Go", ["--allow-env", "SHOP_DSN"], { env });
  expect(otlp.raw()).toContain("It is [redacted]");
  expect(otlp.raw()).not.toContain("made-up-dsn");
});

test("the standard switches turn it off, and a protocol that is not spoken stops nothing", async () => {
  using otlp = startOtlp();
  using s = oneShot("Done");
  const run = (env) => s.run("Go", [], { env: { ...s.env, ...otlp.env, ...env } });
  await run({ OTEL_SDK_DISABLED: "true" });
  await run({ OTEL_TRACES_SAMPLER: "always_off", OTEL_METRICS_EXPORTER: "none" });
  const grpc = await run({ OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" });
  expect(grpc).toMatchObject({ code: 0, stderr: expect.stringContaining("does not speak grpc") });
  expect(otlp.requests).toEqual([]);
});

test("a collector that never answers does not keep the process from ending", async () => {
  using mute = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  using s = oneShot("Done");
  const env = {
    ...s.env,
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${mute.port}`,
    OTEL_EXPORTER_OTLP_TIMEOUT: "600000",
  };
  expect(await s.run("Go", [], { env })).toEqual({
    code: 0,
    stdout: "Done\n",
    stderr: expect.stringContaining("did not take the last data"),
  });
});
