import { expect, test } from "bun:test";
import { until } from "../support/ab.ts";
import { SERVERS, screenOf, startDev } from "../support/dev.ts";
import { CALLS, HOST_NAMES } from "../support/hosts.ts";

/** What each host shows once it takes a prompt. */
const READY = { claude: /❯/, codex: /gpt-\d/i };

test.each(HOST_NAMES)(
  "%s: a typed prompt leads to an MCP call, and the trace has the session, the receipts and the request",
  async (host) => {
    const echo = CALLS[host].mcp("everything", "echo", { message: "tool-input-words" });
    const replies = ({ messages }) => {
      const results = messages.filter(({ role }) => role === "tool").length;
      const prompts = messages.filter(
        ({ role, text }) => role === "user" && text.includes("typed-words"),
      ).length;
      return results < prompts ? { calls: [echo] } : `Finished${results}`;
    };
    await using dev = await startDev(
      {
        "mcp.json": { mcpServers: { everything: SERVERS.everything } },
        "policies/approval.json": { policy: "trusted" },
        "hooks/tool/before.ts": "export default () => {};",
      },
      { hosts: true, replies },
    );
    const { body } = await dev.post("/api/sessions", { host, cols: 120, rows: 40 });
    expect(body).toHaveProperty("session");
    const path = `/api/sessions/${body.session.id}`;
    using stream = await dev.stream(`${path}/stream`);
    const screen = () => Bun.stripANSI(screenOf(stream));
    const entries = (kind) =>
      dev.trace({ sessionId: body.session.id }).then((all) => all.filter((entry) => entry.kind === kind));
    const stops = async () =>
      (await entries("hook.completed")).filter(({ summary }) => / stop:/.test(summary)).length;

    async function say(prompt) {
      const before = await stops();
      await dev.post(`${path}/input`, { data: `\u001b[200~${prompt}\u001b[201~` });
      await until(() => screen().includes(prompt));
      // A host may take an Enter that comes right after a paste for part of it.
      await until(async () => {
        await dev.post(`${path}/input`, { data: "\r" });
        await Bun.sleep(200);
        return (await stops()) > before;
      });
    }

    try {
      await until(() => READY[host].test(screen()));
      await until(
        async () => (await entries("mcp.response")).filter(({ summary }) => /tools\/list/.test(summary))[1],
      );
      await say("typed-words-1");
      await dev.save({ "AGENTS.md": "Changed in mid-session." });
      await say("typed-words-2");
    } catch (error) {
      throw new Error(
        `${error.message}\nThe screen:\n${screen()
          .replace(/[\s\u2800-\u28ff]+/g, " ")
          .slice(-2000)}`,
      );
    }

    const answers = dev.model.requests
      .findLast(({ last }) => last.role === "tool")
      .messages.filter(({ role }) => role === "tool");
    expect(answers.map(({ text }) => text.includes("Echo: tool-input-words"))).toEqual([true, true]);

    const { session } = (await dev.get(path)).body;
    const calls = (await entries("mcp.request")).filter(({ summary }) => summary === "tools/call echo");
    const guards = (await entries("hook.completed")).filter(
      ({ correlation }) => correlation.routeId === "event:tool/before",
    );
    expect(session).toMatchObject({ state: "running", authority: body.session.authority });
    expect(session.traceSessionId).toBeString();
    expect(guards.map(({ correlation }) => correlation.conversationId)).toEqual([
      session.traceSessionId,
      session.traceSessionId,
    ]);
    expect(calls).toHaveLength(2);
    expect(calls[0].correlation.requestId).toBeString();
    expect(calls.map(({ correlation }) => correlation.requestId)).toEqual(
      guards.map(({ correlation }) => correlation.requestId),
    );
    expect(calls[0]).toMatchObject({
      correlation: { host, routeId: "tool:everything/echo" },
      href: `/routes/tool/everything/echo?session=${calls[0].correlation.mcpSessionId}`,
    });

    const whole = JSON.stringify(await dev.trace());
    for (const text of ["typed-words", "tool-input-words", "made-up", dev.bundle])
      expect(whole).not.toContain(text);

    await dev.post(`${path}/terminate`);
    expect(await entries("session.terminated")).toHaveLength(1);
    await until(
      async () =>
        (await entries("mcp.session.closed")).length === (await entries("mcp.session.started")).length,
    );
  },
  120_000,
);
