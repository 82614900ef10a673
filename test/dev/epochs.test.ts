import { describe, expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { makeBundle, runAb, scratch, until, writeFiles } from "../support/ab.ts";
import { pathWithClaude, refusal, SERVERS, screenOf, startDev, toolSource } from "../support/dev.ts";
import { isRunning } from "../support/processes.ts";

const state = (dev, ...path) => join(dev.bundle, ".agent-bundle", ...path);
const textOf = async (dev, routeId, input) => (await dev.invoke(routeId, input)).projection.cli.text;
const skill = (body) => `---\nname: one\ndescription: The one\n---\n${body}`;

/** A real server, started through a file of the bundle's that notes its process id. */
const SERVER = `echo $$ >> "$1"; exec ${SERVERS.everything.command}`;
const serverEntry = (pids, more) => ({
  mcpServers: { one: { command: "sh", args: ["dist/server.sh", pids], ...more } },
});
const pidsIn = async (file) => (await Bun.file(file).text()).trim().split("\n");

describe("epochs", () => {
  test("a save makes a new epoch, announced on /api/project/events, and the old one is removed", async () => {
    await using dev = await startDev({
      "tools/v.ts": toolSource('return "one";'),
      ".env": "A=1",
      "skills/.env.local": "",
    });
    using events = await dev.stream("/api/project/events");
    expect(await textOf(dev, "tool:bundle/v")).toBe("one");
    const id = await dev.save({ "tools/v.ts": toolSource('return "two";') });
    expect(await textOf(dev, "tool:bundle/v")).toBe("two");

    await events.next(({ data }) => data.epoch?.id === id);
    expect(events.messages.map(({ event }) => event)).toEqual([
      "source.changed",
      "build.started",
      "artifact.available",
    ]);
    expect(events.messages[0].data.paths).toEqual(["tools/v.ts"]);
    using resumed = await dev.stream("/api/project/events", { "last-event-id": events.messages[1].id });
    expect(await resumed.next(() => true)).toEqual(events.messages[2]);

    await until(() => readdirSync(state(dev, "epochs")).length === 1);
    expect(readdirSync(state(dev, "epochs", id), { recursive: true }).sort()).toEqual([
      "chainless-agent.toml",
      "tools",
      "tools/v.ts",
    ]);
    expect(await Bun.file(state(dev, ".gitignore")).text()).toBe("*\n");
  });

  test("a failed build leaves the last good epoch serving, stale, and shows the lines at fault", async () => {
    await using dev = await startDev({ "tools/v.ts": toolSource('return "good";') });
    const id = await dev.epochId();
    writeFiles(dev.bundle, {
      "chainless-agent.toml": 'id = "a"\nmode = "hostd"\n',
      "tools/v.ts": toolSource('return "new";'),
    });
    const status = await until(async () => dev.status().then((now) => now.build.state === "failed" && now));
    expect(status.artifact).toMatchObject({ state: "stale", activeEpoch: { id } });
    expect(status.source).toMatchObject({
      state: "invalid",
      diagnostics: [{ line: 2, frame: { firstLine: 1, lines: ['id = "a"', 'mode = "hostd"', ""] } }],
    });
    expect(await textOf(dev, "tool:bundle/v")).toBe("good");
    await dev.save({ "chainless-agent.toml": 'id = "a"\n' });
    expect([(await dev.status()).artifact.state, await textOf(dev, "tool:bundle/v")]).toEqual([
      "active",
      "new",
    ]);
  });

  test("a bundle that starts broken has no epoch, 409 AB8232, until it is fixed", async () => {
    await using dev = await startDev({ "chainless-agent.toml": "id = " });
    expect((await dev.status()).artifact).toEqual({ state: "missing" });
    expect(await refusal(dev.post("/api/routes/invocations", { routeId: "agent:main" }))).toEqual([
      409,
      "AB8232",
    ]);
    await dev.save({ "chainless-agent.toml": 'id = "a"' });
    expect((await dev.get("/api/routes/manifest")).status).toBe(200);
  });

  test("running work stays on its epoch", async () => {
    const gate = join(scratch(), "open");
    const body = `ctx.progress({}); while (!(await Bun.file(input.gate).exists())) await Bun.sleep(5);
      return (await import("../word.ts")).default;`;
    await using dev = await startDev({
      "tools/slow.ts": toolSource(body),
      "word.ts": 'export default "old";',
    });
    const { id } = await dev.invoke("tool:bundle/slow", { gate }, { stream: true });
    using stream = await dev.stream(`/api/routes/invocations/${id}/stream`);
    await dev.save({ "word.ts": 'export default "new";' });
    await Bun.write(gate, "");
    expect((await stream.ended).at(-1).data.invocation.projection.cli.text).toBe("old");
    expect(await textOf(dev, "tool:bundle/slow", { gate })).toBe("new");
  });

  test("POST /api/project/rebuild makes an epoch, and a tool finds the folder's packages", async () => {
    await using dev = await startDev({
      "node_modules/word/index.js": 'export default "packaged";',
      "tools/v.ts": toolSource('return (await import("word")).default;'),
    });
    const before = await dev.epochId();
    expect((await dev.post("/api/project/rebuild")).body.status.artifact.activeEpoch.id).not.toBe(before);
    expect(await textOf(dev, "tool:bundle/v")).toBe("packaged");
  });

  test("the watcher follows new folders, replaced folders, atomic saves and links", async () => {
    const outside = scratch({ "SKILL.md": skill("linked") });
    await using dev = await startDev();
    const shows = (text) =>
      until(async () => (await dev.get("/api/project/skill?name=one")).body.skill?.markdown === text);
    const folder = join(dev.bundle, "skills/one");
    mkdirSync(folder, { recursive: true });
    await dev.post("/api/project/rebuild");
    writeFiles(folder, { "SKILL.md": skill("first") });
    await shows("first");

    rmSync(join(dev.bundle, "skills"), { recursive: true });
    writeFiles(folder, { "SKILL.md": skill("second") });
    await shows("second");
    writeFiles(folder, { draft: skill("third") });
    renameSync(join(folder, "draft"), join(folder, "SKILL.md"));
    await shows("third");

    rmSync(join(folder, "SKILL.md"));
    symlinkSync(join(outside, "SKILL.md"), join(folder, "SKILL.md"));
    await shows("linked");
    writeFiles(outside, { "SKILL.md": skill("edited outside") });
    expect(await shows("edited outside")).toBe(true);
  });

  test("an MCP server stays up over a rebuild, and restarts when its entry or its file changes", async () => {
    const pids = join(scratch(), "pids");
    await using dev = await startDev({
      ".gitignore": "dist",
      "dist/server.sh": SERVER,
      "mcp.json": serverEntry(pids),
    });
    const starts = async () => {
      await dev.invoke("tool:one/echo", { message: "" });
      return pidsIn(pids);
    };
    await starts();
    await dev.save({ "AGENTS.md": "Changed." });
    expect(await starts()).toHaveLength(1);
    await dev.save({ "dist/server.sh": `${SERVER} stdio` });
    expect(await starts()).toHaveLength(2);
    await dev.save({ "mcp.json": serverEntry(pids, { env: { A: "1" } }) });
    const all = await starts();
    await until(() => all.map(isRunning).join() === "false,false,true");
  });

  test("an MCP server restarts when a module that it imports changes, also one that git ignores", async () => {
    const pids = join(scratch(), "pids");
    await using dev = await startDev({
      ".gitignore": "build",
      "dist/server.sh": `: node build/main.js\n${SERVER}`,
      "build/main.js": 'import "./prices.js";',
      "build/prices.js": "",
      "mcp.json": serverEntry(pids),
    });
    await dev.invoke("tool:one/echo", { message: "" });
    await dev.save({ "build/prices.js": "export const tea = 4;" });
    await dev.invoke("tool:one/echo", { message: "" });
    expect(await pidsIn(pids)).toHaveLength(2);
  });

  test("neither an editor's swap file nor a server's own data file makes an epoch", async () => {
    await using dev = await startDev({
      ".gitignore": "*.log",
      "dist/server.sh": SERVER,
      "mcp.json": serverEntry("starts.log"),
    });
    using events = await dev.stream("/api/project/events", { "last-event-id": "0" });
    await dev.invoke("tool:one/echo", { message: "" });
    const id = await dev.save({ ".AGENTS.md.swp": "", "AGENTS.md": "Changed." });
    await dev.invoke("tool:one/echo", { message: "" });
    await events.next(({ data }) => data.epoch?.id === id);
    expect(events.messages.flatMap(({ data }) => data.paths ?? [])).toEqual(["AGENTS.md"]);
    expect(await pidsIn(join(dev.bundle, "starts.log"))).toHaveLength(1);
  });

  test("memory is the dev server's own, and an edit to USER.md shows at once", async () => {
    const HOME = scratch();
    await using dev = await startDev(
      { "USER.md": "## Home\nOslo\n## Pet\nA cat" },
      { replies: "ok", env: { HOME } },
    );
    async function prompt(userMd) {
      if (userMd) await dev.save({ "USER.md": userMd });
      await dev.invoke("agent:main", { prompt: "hi" });
      return dev.model.requests
        .at(-1)
        .system.match(/Oslo|Lima|A cat|Likes tea/g)
        .sort();
    }
    await dev.invoke("tool:builtin/remember", { content: "Likes tea" });
    expect(await prompt()).toEqual(["A cat", "Likes tea", "Oslo"]);
    expect(await prompt("## Home\nLima")).toEqual(["Likes tea", "Lima"]);
    expect(await prompt("## Pet\nA cat")).toEqual(["A cat", "Likes tea"]);
    expect(existsSync(join(HOME, ".ab/store.db"))).toBe(false);
  });
});

describe("starting and stopping", () => {
  /** A server with a host session, an MCP server and a running tool. */
  async function busy() {
    const pids = join(scratch(), "pids");
    const dev = await startDev(
      {
        "dist/server.sh": SERVER,
        "mcp.json": serverEntry(pids),
        "tools/spin.ts": toolSource(
          "ctx.progress({ completed: process.pid }); await Bun.sleep(50); for (;;) {}",
        ),
      },
      { env: { PATH: `${pathWithClaude("trap '' HUP; sleep 300 & echo $!.; wait")}:${process.env.PATH}` } },
    );
    const { session } = (await dev.post("/api/sessions", { host: "claude", cols: 80, rows: 24 })).body;
    const terminal = await dev.stream(`/api/sessions/${session.id}/stream`);
    const [, grandchild] = await until(() => /(\d+)\./.exec(screenOf(terminal)));
    const { id } = await dev.invoke("tool:bundle/spin", {}, { stream: true });
    const run = await dev.stream(`/api/routes/invocations/${id}/stream`);
    const tool = (await run.next(({ data }) => data.event?.type === "progress")).data.event.completed;
    await dev.post("/api/mcp/sessions", { epochId: await dev.epochId(), serverName: "one", target: "ab" });
    const children = [session.pid, grandchild, tool, ...(await pidsIn(pids))];
    expect(children.map(isRunning)).toEqual([true, true, true, true, true]);
    return { dev, children, terminal, run };
  }

  test("Ctrl-C ends the streams, and leaves no child, lock, epoch or endpoint file", async () => {
    const { dev, children, terminal, run } = await busy();
    expect(await dev.stop("SIGINT")).toBe(0);
    expect(readdirSync(state(dev)).sort()).toEqual([".gitignore", "store.db"]);
    expect((await terminal.ended).at(-1).event).toBe("end");
    expect((await run.ended).at(-1).data.invocation.status).toBe("cancelled");
    await until(() => !children.some(isRunning));
  });

  test("Ctrl-C does not wait for a server that never finishes starting", async () => {
    const pids = join(scratch(), "pids");
    const entry = serverEntry(pids, { timeout: 600_000 });
    const dev = await startDev({ "dist/server.sh": 'echo $$ > "$1"; exec sleep 600', "mcp.json": entry });
    const waiting = Promise.allSettled([dev.get("/api/routes/manifest"), dev.invoke("tool:one/any")]);
    const pid = await until(async () => existsSync(pids) && (await pidsIn(pids))[0]);
    expect(await dev.stop("SIGINT")).toBe(0);
    await waiting;
    expect([isRunning(pid), existsSync(state(dev, "dev.lock"))]).toEqual([false, false]);
  });

  test("kill -9 leaves no child, and the next start takes the folder over with new tokens", async () => {
    const { dev, children } = await busy();
    const old = dev.endpoint("hook-receipts.json");
    await dev.stop("SIGKILL");
    await until(() => !children.some(isRunning));

    await using next = await startDev(undefined, { bundle: dev.bundle });
    expect(readdirSync(state(next, "epochs"))).toEqual([await next.epochId()]);
    expect(next.endpoint("dev.lock").pid).toBe(next.child.pid);
    expect(next.endpoint("hook-receipts.json").token).not.toBe(old.token);
    expect(next.token).not.toBe(dev.token);
  });

  test("one server owns a folder", async () => {
    await using dev = await startDev();
    const { code, stderr } = await runAb(["dev", "--bundle", dev.bundle, "--port", "0"]);
    expect([code, stderr]).toEqual([1, expect.stringContaining(`already serves this folder at ${dev.url}`)]);
    expect(dev.endpoint("hook-receipts.json").url).toBe(dev.url);
  });

  test("a lock that was cut short is taken over", async () => {
    await using dev = await startDev({ ".agent-bundle/dev.lock": '{"version":1,"pi' });
    expect(dev.endpoint("dev.lock").pid).toBe(dev.child.pid);
  });

  test("a start that fails says why, and leaves no lock", async () => {
    await using dev = await startDev();
    const bundle = makeBundle();
    const taken = await runAb(["dev", "--bundle", bundle, "--port", new URL(dev.url).port]);
    expect([taken.code, taken.stderr]).toEqual([1, expect.stringContaining("Choose another --port")]);
    expect((await runAb(["dev", "--bundle", bundle, "--port", "0", "--allow", "bash("])).code).toBe(2);
    expect(existsSync(join(bundle, ".agent-bundle/dev.lock"))).toBe(false);
  });

  test("a folder that is no bundle is left alone, and so is what a linked .agent-bundle leads to", async () => {
    const [empty, bundle, other] = [scratch(), makeBundle(), scratch({ "epochs/keep": "" })];
    expect((await runAb(["dev", "--bundle", empty, "--port", "0"])).stderr).toContain("ab init");
    symlinkSync(other, join(bundle, ".agent-bundle"));
    expect((await runAb(["dev", "--bundle", bundle, "--port", "0"])).stderr).toContain("not a folder");
    expect([readdirSync(empty), readdirSync(other, { recursive: true })]).toEqual([
      [],
      ["epochs", "epochs/keep"],
    ]);
  });
});
