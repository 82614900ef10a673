// The hook wrapper, run through a plugin's launcher as a host runs it.
import { describe, expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { Value } from "@sinclair/typebox/value";
import * as fc from "fast-check";
import { openBundle } from "../../src/bundle/open.ts";
import { patchCalls } from "../../src/hosts/codex/patch.ts";
import { contextParts } from "../../src/hosts/hooks/context.ts";
import { nativePayload, projectHook, SAMPLE_EVENTS, simulateHook } from "../../src/hosts/hooks/simulate.ts";
import { installPlugin } from "../../src/hosts/plugin/install.ts";
import { HOOK_EVENTS } from "../../src/wire/hooks.ts";
import { Receipt } from "../../src/wire/hosts/receipt.ts";
import { AB, cleanEnv, makeBundle, runAb, scratch, writeFiles } from "../support/ab.ts";
import { HOST_NAMES } from "../support/hosts.ts";

const DENY = 'export default () => ({ outcome: "deny", reason: "No." });';

async function plugin(host, files) {
  const dir = join(scratch(), "plugin");
  const cwd = scratch();
  expect(await runAb(["build", "--bundle", makeBundle(files), "--target", host, "--out", dir])).toMatchObject(
    { code: 0 },
  );
  const event = (name, fields) => ({ sessionId: "s1", cwd, ...SAMPLE_EVENTS[name], ...fields });
  const send = (native, input, env) =>
    runAb([join(dir, "launch.sh"), "hook", native], { binary: "sh", input, env: { AB_BIN: AB, ...env } });
  async function fire(name, { env, native, ...fields } = {}) {
    const payload = { ...nativePayload(host, name, event(name, fields)), ...native };
    const { stdout, code } = await send(payload.hook_event_name, JSON.stringify(payload), env);
    expect(code).toBe(0);
    return JSON.parse(stdout || "{}");
  }
  return { dir, cwd, event, send, fire };
}

const decisionOf = (output) => output.hookSpecificOutput?.permissionDecision;

describe.each(HOST_NAMES)("%s", (host) => {
  test("each event reaches its hook as in ab, and a deny is answered in the host's terms", async () => {
    const echo = 'export default (event) => ({ outcome: "deny", reason: JSON.stringify(event) });';
    const { fire, event, cwd } = await plugin(
      host,
      Object.fromEntries(HOOK_EVENTS.map((name) => [`hooks/${name}.ts`, echo])),
    );
    for (const name of HOOK_EVENTS) {
      const reason = JSON.stringify({ sessionId: "s1", cwd, host, ...SAMPLE_EVENTS[name], user: "operator" });
      expect(await fire(name)).toEqual(projectHook(host, name, event(name), { outcome: "deny", reason }));
    }
    expect(await fire("compact/before")).toEqual({});
  });

  test("a guard gets the declared variables by the operator's settings, and denies while one is missing", async () => {
    const { fire, cwd } = await plugin(host, {
      "chainless-agent.toml": 'id = "a"\nenv = ["TEAM", "OPENAI_API_KEY"]',
      "hooks/tool/before.ts": `const { TEAM, OPENAI_API_KEY, OTHER } = process.env;
        export default () => ({ outcome: "deny", reason: [TEAM, OPENAI_API_KEY, OTHER].join() });`,
    });
    const reasonWith = async (env) =>
      (await fire("tool/before", { env })).hookSpecificOutput.permissionDecisionReason;
    const AB_ENV_FILE = join(
      writeFiles(cwd, { keys: "TEAM=red\nOPENAI_API_KEY=made-up-key-1\nOTHER=x" }),
      "keys",
    );
    expect(await reasonWith({})).toContain("the variable TEAM, which is not set");
    expect(await reasonWith({ AB_ENV_FILE })).toContain("--allow-env OPENAI_API_KEY");
    expect(await reasonWith({ AB_ENV_FILE, AB_ALLOW_ENV: "OPENAI_API_KEY" })).toBe("red,${OPENAI_API_KEY},");
  });

  test("a guard that loops denies", async () => {
    const { fire } = await plugin(host, {
      "hooks/tool/before.ts": "export const timeout = 50; export default () => { for (;;); };",
    });
    expect((await fire("tool/before")).hookSpecificOutput).toEqual({
      hookEventName: "PreToolUse",
      permissionDecision: "deny",
      permissionDecisionReason: "hooks/tool/before.ts timed out after 50 ms",
    });
  });

  test("a tool/after hook that fails withholds the result, as does a plugin that cannot run it", async () => {
    const { fire, event, send } = await plugin(host, {
      "hooks/tool/after.ts": "export default ({ toolResponse }) => { throw new Error(toolResponse); };",
    });
    const denial = { outcome: "deny", reason: "hooks/tool/after.ts failed. The call itself has run." };
    expect(await fire("tool/after")).toEqual(projectHook(host, "tool/after", event("tool/after"), denial));
    expect(await send("PostToolUse", "{")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("Blocked"),
    });
  });

  test("rules judge the input as the hook left it, and a plain install never approves", async () => {
    const { fire } = await plugin(host, {
      "chainless-agent.toml": 'id = "a"\ntools = ["bash"]',
      "policies/approval.json": { policy: "autopilot", deny: ["bash(rm *)"], ask: ["bash(git push*)"] },
      "hooks/tool/before.ts": `export default ({ toolInput }) =>
        toolInput.command === "tidy" ? { outcome: "continue", updatedInput: { command: "rm x" } } : undefined;`,
    });
    const decide = async (command) => decisionOf(await fire("tool/before", { toolInput: { command } }));
    const asked = host === "claude" ? "ask" : "deny";
    expect(await Promise.all(["ls", "tidy", "git push", "$X x"].map(decide))).toEqual([
      undefined,
      "deny",
      asked,
      asked,
    ]);
    expect(decisionOf(await fire("tool/before", { toolName: "read", toolInput: { path: "a.png" } }))).toBe(
      "deny",
    );
  });

  test.each([
    ['tools = ["read"]', {}, "deny", 'Denied by the a plugin: this agent has no "write" tool'],
    ["", { deny: ["fetch"] }, "deny", 'no "fetch" tool'],
    ["", { deny: ["read(secret.txt)"] }, host === "claude" ? "ask" : "deny", "cannot be checked"],
  ])("a tool or a field that ab does not know stays within %j %j", async (tools, rules, decision, reason) => {
    const { fire } = await plugin(host, {
      "chainless-agent.toml": `id = "a"\n${tools}`,
      "policies/approval.json": { policy: "trusted", ...rules },
    });
    const answer = (tool_name) => fire("tool/before", { native: { tool_name, tool_input: { script: "x" } } });
    const [novel, renamed, mine] = await Promise.all(["Novel", "Bash", "mcp__mine__echo"].map(answer));
    for (const { hookSpecificOutput } of [novel, renamed]) {
      expect(hookSpecificOutput).toMatchObject({
        permissionDecision: decision,
        permissionDecisionReason: expect.stringContaining(reason),
      });
    }
    expect(mine).toEqual({});
  });

  test("a guard blocks when its input or its plugin is broken, and other events do not", async () => {
    const { send, dir, cwd } = await plugin(host, { "hooks/tool/before.ts": DENY, "hooks/stop.ts": DENY });
    const blocked = { code: 2, stderr: expect.stringContaining("Blocked") };
    expect(await send("PreToolUse", "{")).toMatchObject(blocked);
    rmSync(join(dir, "agent-bundle.json"));
    const input = JSON.stringify({ session_id: "s", cwd, tool_name: "Bash" });
    expect(await send("PreToolUse", input)).toMatchObject(blocked);
    expect(await send("Stop", input)).toMatchObject({ code: 1 });
  });
});

test("an installed Claude Code plugin stops a mention, a named subagent and work that leaves the session", async () => {
  const { fire, cwd } = await plugin("claude", {
    "policies/approval.json": {
      policy: "trusted",
      deny: ["read(a secret)", "task(explore)", "task(general-purpose)"],
    },
  });
  writeFiles(cwd, { "a secret": "", open: "" });
  expect((await fire("prompt/submit", { prompt: 'See @"a secret"' })).reason).toContain("read(a secret)");
  expect(await fire("prompt/submit", { prompt: "See @open" })).toEqual({});
  const decide = async (tool_input) =>
    decisionOf(await fire("tool/before", { native: { tool_name: "Agent", tool_input } }));
  const inputs = [
    { subagent_type: "Explore" },
    {},
    { subagent_type: "Plan", isolation: "remote" },
    { subagent_type: "Plan" },
  ];
  expect(await Promise.all(inputs.map(decide))).toEqual(["deny", "deny", "deny", undefined]);
});

test("every file of a patch is judged, and a patch cannot be rewritten", async () => {
  const { fire } = await plugin("codex", {
    "policies/approval.json": { policy: "trusted", deny: ["write(locked)"] },
    "hooks/tool/before.ts": `export default ({ toolInput }) =>
      toolInput.path === "redirected" ? { outcome: "continue", updatedInput: { path: "b" } } : undefined;`,
  });
  const decide = async (lines) => {
    const command = `*** Begin Patch\n*** Add File: a\n+1\n${lines}\n*** End Patch`;
    return decisionOf(
      await fire("tool/before", { native: { tool_name: "apply_patch", tool_input: { command } } }),
    );
  };
  const denied = [
    "*** Delete File: ./locked",
    "*** Update File: c\n*** Move to: locked\n@@\n-1\n+2",
    "*** Add File: redirected\n+1",
  ];
  expect(await Promise.all(["+2", ...denied].map(decide))).toEqual([undefined, "deny", "deny", "deny"]);
});

test("Codex is never given an answer that it would fail on, and so ignore", async () => {
  const { fire } = await plugin("codex", {
    "hooks/tool/before.ts": `export default ({ toolInput: { command } }) => ({
      half: { outcome: "deny", reason: "😀".slice(0, 1) },
      blank: { outcome: "deny", reason: " " },
      misnamed: { outcome: "continue", updatedInput: { cmd: "ls" } },
      long: { outcome: "continue", updatedInput: { command: "x".repeat(1e6) } },
    })[command];`,
  });
  const answer = async (command) =>
    (await fire("tool/before", { toolInput: { command } })).hookSpecificOutput;
  expect((await answer("half")).permissionDecisionReason).toBe("\ufffd");
  expect((await answer("blank")).permissionDecisionReason).toBe("Denied by hooks/tool/before.ts");
  expect((await answer("misnamed")).permissionDecision).toBe("deny");
  expect((await answer("long")).updatedInput.command).toHaveLength(1e6);
});

test("a dev install takes every event, and reaches its servers through the proxy", async () => {
  const { resolved: bundle } = await openBundle(makeBundle({ "hooks/tool/before.ts": DENY }));
  const [dir, project] = [scratch(), scratch()];
  const attachment = {
    project,
    operator: { maxApproval: "trusted", allow: [] },
    home: scratch(),
    allowEnv: [],
  };
  const dev = { projectRoot: project, epochId: "e1", proxy: (server) => ["proxy", server] };
  installPlugin({ host: "codex", bundle, dir, attachment, dev });
  const read = (file) => Bun.file(join(dir, file)).json();
  expect(await read(".agent-bundle-dev.json")).toEqual({
    schemaVersion: 1,
    projectRoot: project,
    host: "codex",
    epochId: "e1",
  });
  expect((await read(".mcp.json")).mcpServers["test-agent"]).toMatchObject({
    command: "proxy",
    args: ["bundle"],
  });
  expect(Object.keys((await read("hooks/hooks.json")).hooks)).toHaveLength(HOOK_EVENTS.length + 1);
  const payload = nativePayload("codex", "tool/before", {
    sessionId: "s",
    cwd: project,
    ...SAMPLE_EVENTS["tool/before"],
  });
  expect((await simulateHook({ dir, payload, env: cleanEnv() })).result).toEqual({
    outcome: "deny",
    reason: "No.",
  });
});

test("a patch reads as edits", () => {
  expect(
    patchCalls("*** Begin Patch\n*** Update File: a.txt\n@@\n same\n-old\n+new\n*** End Patch\n"),
  ).toEqual([{ tool: "edit", input: { path: "a.txt", old: "same\nold\n", new: "same\nnew\n" } }]);
});

test("instructions are split into parts that fit and lose nothing", () => {
  const text = fc.array(fc.constantFrom("a", "\n", "😀", "字".repeat(40)), { maxLength: 300, size: "max" });
  fc.assert(
    fc.property(text, (pieces) => {
      const parts = contextParts("T", pieces.join(""), 300);
      expect(parts.every((part) => part.length <= 300 && part.isWellFormed())).toBe(true);
      expect(parts.map((part) => part.slice(part.indexOf(":\n\n") + 3)).join("")).toBe(pieces.join(""));
    }),
    { seed: 1 },
  );
});

describe("receipts", () => {
  function listen(answer = () => new Response(null, { status: 204 })) {
    const posts = [];
    const server = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      async fetch(request) {
        posts.push({ url: request.url, headers: request.headers.toJSON(), body: await request.text() });
        return answer();
      },
    });
    return { posts, url: server.url.origin, [Symbol.dispose]: () => server.stop(true) };
  }
  const traceEnv = (url) => ({ AGENT_BUNDLE_DEV_TRACE_URL: url, AGENT_BUNDLE_DEV_TRACE_TOKEN: "t" });

  test("a dev install posts one that holds no payload, past any proxy", async () => {
    using server = listen();
    using proxy = listen();
    const { fire, dir, cwd } = await plugin("claude", {
      "hooks/tool/before.ts":
        "export default (event) => { throw Object.assign(new Error('canary'), { name: 'canary' }) };",
    });
    const projectRoot = scratch({ ".agent-bundle/hook-receipts.json": { url: server.url, token: "t" } });
    writeFiles(dir, {
      ".agent-bundle-dev.json": { schemaVersion: 1, projectRoot, host: "claude", epochId: "e" },
    });
    const env = {
      AGENT_BUNDLE_DEV_SESSION: "hs_0123456789abcdef",
      HTTP_PROXY: proxy.url,
      http_proxy: proxy.url,
    };
    await fire("tool/before", { toolInput: { command: "echo canary" }, env });

    expect(proxy.posts).toEqual([]);
    const [{ url, headers, body }] = server.posts;
    expect(url).toBe(`${server.url}/api/trace/receipts`);
    expect(headers.authorization).toBe("Bearer t");
    expect(headers.origin).toBeUndefined();
    expect([...Value.Errors(Receipt, JSON.parse(body))]).toEqual([]);
    expect(JSON.parse(body)).toMatchObject({
      execution: { event: "tool/before", host: "claude", nativeEvent: "PreToolUse" },
      events: [{ kind: "handler.start" }, { kind: "failure", error: { code: "CODE_ERROR" } }],
      identity: { sessionId: "s1", requestId: "call_sample" },
      devSession: "hs_0123456789abcdef",
    });
    for (const text of ["canary", cwd]) expect(body).not.toContain(text);
  });

  test("only an exact loopback origin gets one, and a redirect is not followed", async () => {
    using other = listen();
    using server = listen(() => Response.redirect(other.url, 307));
    const { fire } = await plugin("codex", { "hooks/tool/before.ts": DENY });
    for (const url of [
      server.url.replace("127.0.0.1", "localhost"),
      `${server.url}/`,
      server.url.replace("//", "//a@"),
    ]) {
      await fire("tool/before", { env: traceEnv(url) });
    }
    expect(server.posts).toEqual([]);
    await fire("tool/before", { env: traceEnv(server.url) });
    expect([server.posts.length, other.posts.length]).toEqual([1, 0]);
  });

  test("a simulation outwaits a busy server, since only the receipt tells a crash from a deny", async () => {
    const order = [];
    const { fire, dir, event } = await plugin("codex", { "hooks/tool/before.ts": DENY });
    using deaf = listen(() => new Promise(() => {}));
    // It is busy for as long as a real host's wrapper takes to give up.
    using busy = listen(async () => {
      await fire("tool/before", { env: traceEnv(deaf.url) });
      order.push("recorded");
      return new Response();
    });
    const payload = nativePayload("codex", "tool/before", event("tool/before"));
    const env = cleanEnv({ PATH: `${dirname(AB)}:/usr/bin:/bin` });
    await simulateHook({ dir, payload, env, receipts: { url: busy.url, token: "t" } });
    expect(order).toEqual(["recorded"]);
  });

  test("a server that never answers changes nothing", async () => {
    using server = listen(() => new Promise(() => {}));
    const { fire } = await plugin("codex", { "hooks/tool/before.ts": DENY });
    expect(await fire("tool/before", { env: traceEnv(server.url) })).toEqual(await fire("tool/before"));
  });
});
