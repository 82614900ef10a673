import { describe, expect, test } from "bun:test";
import { RESTARTED } from "../../src/tools/mcp/restarts.ts";
import { scratch, until } from "../support/ab.ts";
import {
  answering,
  closeAfterEach,
  EVERYTHING,
  FILESYSTEM,
  remote,
  setUp,
  startEverything,
  stdio,
  workspaceAt,
} from "./support.ts";

closeAfterEach();

async function everything(transport) {
  if (transport === "stdio") return setUp([stdio("all", EVERYTHING)]);
  return setUp([remote("all", (await startEverything(transport)).url, { transport })]);
}

describe.each(["stdio", "sse", "streamable-http"])("server-everything over %s", (transport) => {
  test("tools, images, structured content, resources and prompts reach the model", async () => {
    const { mcp, run, call } = await everything(transport);
    const { instructions, failures } = await mcp.load();
    expect(failures).toEqual([]);
    expect(instructions).toEqual([{ server: "all", text: expect.stringContaining("Everything") }]);

    expect(await call("mcp__all__echo", { message: "你好" })).toBe("Echo: 你好");
    const { content } = await run("mcp__all__get-tiny-image");
    expect(content).toContainEqual({ type: "image", mimeType: "image/png", data: expect.any(String) });
    const weather = await call("mcp__all__get-structured-content", { location: "Chicago" });
    expect(JSON.parse(weather)).toHaveProperty("temperature");

    const [, uri] = /\[Resource link (.+?)\]/.exec(await call("mcp__all__get-resource-links", { count: 1 }));
    expect(await call("mcp__all__resources_read", { uri })).toContain("Resource 1");
    expect(await call("mcp__all__resources_read")).toContain("{resourceId} (template)");
    expect(await call("mcp__all__prompts_get")).toContain("args-prompt(city, state?)");
    const prompt = await call("mcp__all__prompts_get", { name: "args-prompt", arguments: { city: "Oslo" } });
    expect(prompt).toContain("Oslo");
    const prompts = await mcp.use("all", undefined, (connection) => connection.list("prompts"));
    expect(prompts.map(({ name }) => name)).toContain("args-prompt");
  });

  test("a call reports progress, can be cancelled, and can ask the user", async () => {
    const { mcp, call, sent } = await everything(transport);
    const stop = new AbortController();
    const updates = [];
    const progress = (update) => {
      updates.push(update);
      stop.abort(new Error("stopped by the user"));
    };
    const long = call(
      "mcp__all__trigger-long-running-operation",
      { duration: 50, steps: 1000 },
      { progress, signal: stop.signal },
    );
    await expect(long).rejects.toThrow("stopped by the user");
    expect(updates[0]).toMatchObject({ completed: 1, total: 1000 });
    expect(sent("notifications/cancelled")).toHaveLength(1);

    // The server adds this tool once it has seen that the client can ask.
    const name = "mcp__all__trigger-elicitation-request";
    await until(async () => (await mcp.load()).tools.some((tool) => tool.name === name));
    const user = answering(true, "Ada Lovelace", ...Array(20).fill(""));
    expect(await call(name, {}, user)).toContain("Ada Lovelace");
    expect(user.asked[0]).toStartWith('The MCP server "all" asks:');
  });
});

describe.each(["sse", "streamable-http"])("a remote server over %s", (transport) => {
  test("is reached although its entry names the other transport", async () => {
    const { url } = await startEverything(transport);
    const { call } = setUp([
      remote("all", url, { transport: transport === "sse" ? "streamable-http" : "sse" }),
    ]);
    expect(await call("mcp__all__echo", { message: "hi" })).toBe("Echo: hi");
  });

  test("is connected again after it restarts", async () => {
    const first = await startEverything(transport);
    const { call } = setUp([remote("all", first.url, { transport })]);
    await call("mcp__all__echo", { message: "before" });
    await first.stop();
    await startEverything(transport, first.port);
    expect(await call("mcp__all__echo", { message: "after" })).toBe(`${RESTARTED}\nEcho: after`);
  });

  test("that dies during a call fails that call without waiting out its timeout", async () => {
    const server = await startEverything(transport);
    const { call, sent } = setUp([remote("all", server.url, { transport })]);
    const long = call(
      "mcp__all__trigger-long-running-operation",
      { duration: 50, steps: 1000 },
      { progress: server.stop },
    );
    await expect(long).rejects.toThrow("may have run");
    expect(sent("tools/call")).toHaveLength(1);
  });
});

test("server-filesystem on ${WORKSPACE} sees each workspace's own files, and says each result once", async () => {
  const { mcp, run, call } = setUp([stdio("fs", FILESYSTEM, ["${WORKSPACE}"])]);
  const [ann, bob] = ["ann", "bob"].map((name) => workspaceAt(scratch({ "a.txt": `${name}'s "text"\n` })));
  const path = `${ann.root}/a.txt`;
  expect(await call("mcp__fs__read_text_file", { path }, { workspace: ann })).toBe(`ann's "text"\n`);
  expect(await run("mcp__fs__read_text_file", { path }, { workspace: bob })).toMatchObject({ isError: true });

  const { tools } = await mcp.load({ user: "ann", workspace: ann });
  const riskOf = (name) => tools.find((tool) => tool.name === `mcp__fs__${name}`).assess({}).risk;
  expect(["read_text_file", "create_directory", "write_file"].map(riskOf)).toEqual(["low", "medium", "high"]);
  expect(tools.map(({ name }) => name)).not.toContain("mcp__fs__resources_read");
  expect((await mcp.load({ user: "bob", workspace: bob })).tools).toBe(tools);
});

test.each([
  ["nothing", () => [], [true, true, false]],
  ["a folder of its own", (own) => [own], [true, true, true]],
  ["a part of the workspace", () => ["${WORKSPACE}/docs"], [false, true, false]],
])(
  "server-filesystem with %s in its arguments follows its roots from the first call",
  async (_, args, allowed) => {
    const [project, own] = [scratch({ a: "1", "docs/a": "2" }), scratch({ a: "3" })];
    const { run } = setUp([stdio("fs", FILESYSTEM, args(own))], { served: { project } });
    const mayRead = async (folder) =>
      !(await run("mcp__fs__read_text_file", { path: `${folder}/a` }, { workspace: workspaceAt(project) }))
        .isError;
    expect(await Promise.all([project, `${project}/docs`, own].map(mayRead))).toEqual(allowed);
  },
);
