// What a stdio server is started with, beyond its entry.
import { expect, test } from "bun:test";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call, post, reply } from "../serve/front-ends-support.ts";
import { makeBundle, runAb, scratch, spawnAb } from "../support/ab.ts";
import { served } from "../support/socket.ts";
import { closeAfterEach, SCRIPTED, setUp, stdio } from "./support.ts";

closeAfterEach();

const SERVE = `exec "${process.execPath}" "${SCRIPTED}" '{}'`;

/** The variables that a program of this name gets as a server for a user. */
async function launched(name, { args = [], entry, user = "ann", ...options } = {}) {
  const folder = scratch({ [name]: `#!/bin/sh\nenv > "$0.env"\n${SERVE}\n` });
  const { pool, bundle, scope } = setUp([stdio("s", join(folder, name), args, entry)], options);
  await pool.open(bundle, bundle.mcpServers[0], { scope: { ...scope, user } });
  const lines = (await Bun.file(join(folder, `${name}.env`)).text()).split("\n");
  return Object.fromEntries(lines.map((line) => line.split(/=(.*)/)));
}

test("a launcher gets the operator's registry and cache, without logins, and no other server does", async () => {
  const env = {
    UV_INDEX: "https://ann:s3@cret@a.invalid/simple b=https://token@b.invalid/@scope",
    UV_CACHE_DIR: "/cache",
    npm_config_registry: "https://npm.invalid",
    UV_PUBLISH_TOKEN: "secret",
    UV_INDEX_A_PASSWORD: "secret",
    npm_config__authToken: "secret",
  };
  const given = await launched("uvx", { env });
  expect(given).toMatchObject({
    UV_INDEX: "https://a.invalid/simple b=https://b.invalid/@scope",
    UV_CACHE_DIR: "/cache",
    npm_config_registry: "https://npm.invalid",
  });
  expect(Object.values(given)).not.toContain("secret");
  expect(await launched("server", { env })).not.toContainKey("UV_INDEX");
});

test.each([
  ["mcp-server-memory", []],
  ["notes", ["${CLAUDE_PLUGIN_DATA}/mcp-memory.jsonl"]],
])(
  "served, %s %j has a file for each user, which lasts and is exported and erased with them",
  async (name, path) => {
    // It notes each start in the file that it is given.
    const script = `#!/bin/sh\necho "$1" >> "\${2:-$MEMORY_FILE_PATH}"\n${SERVE}\n`;
    const mcpServers = { s: { command: `./${name}`, args: ["${USER_ID}", ...path] } };
    const files = { [name]: script, "mcp.json": { mcpServers } };
    await using app = await served(reply, { files, args: ["--allow", "mcp__*"] });
    const body = { model: "test-agent", messages: [{ role: "user", content: call("mcp__s__pid", {}) }] };
    const { url, token } = app.server;
    for (const user of ["ann", "bob", "ann"])
      await post(`${url}/v1/chat/completions`, token, body, { "x-ab-user": user });
    const cwd = join(app.env.HOME, ".ab/workspaces");
    const contents = () =>
      globSync("**/mcp-memory.jsonl", { cwd })
        .map((path) => readFileSync(join(cwd, path), "utf8"))
        .sort();
    const [ann, bob] = ["gateway:operator:ann", "gateway:operator:bob"];
    expect(contents()).toEqual([`${ann}\n${ann}\n`, `${bob}\n`]);
    const exported = await new Bun.Archive(
      await spawnAb(["user", "export", ann], { env: app.env }).stdout.bytes(),
    ).files("servers/**/*.jsonl");
    expect(await Promise.all(exported.values().map((file) => file.text()))).toEqual([`${ann}\n${ann}\n`]);
    expect((await runAb(["user", "delete", ann], { env: app.env })).code).toBe(0);
    expect(contents()).toEqual([`${bob}\n`]);
  },
);

test("a memory server is left alone if its entry has chosen, and for the operator", async () => {
  const args = ["-y", "@modelcontextprotocol/server-memory"];
  const pathWith = async (options) => (await launched("npx", { args, ...options })).MEMORY_FILE_PATH;
  expect(await pathWith({ served: {} })).toEndWith("mcp-memory.jsonl");
  expect(await pathWith({ served: {}, entry: { env: { MEMORY_FILE_PATH: "/own" } } })).toBe("/own");
  expect(await pathWith({ served: {}, entry: { shared: true } })).toBeUndefined();
  expect(await pathWith({ served: {}, user: "operator" })).toBeUndefined();
  expect(await pathWith({})).toBeUndefined();
});

test("the operator and a shared server keep the bundle's data folder when it is served", async () => {
  const [home, env] = [scratch(), { DATA: "${CLAUDE_PLUGIN_DATA}" }];
  const folderWith = async (options) => (await launched("server", { home, entry: { env }, ...options })).DATA;
  const common = await folderWith({});
  expect(common).toStartWith(home);
  expect(await folderWith({ served: {}, user: "operator" })).toBe(common);
  expect(await folderWith({ served: {}, entry: { env, shared: true } })).toBe(common);
  expect(await folderWith({ served: {} })).not.toStartWith(home);
});

test.each([
  [[], "true"],
  [["--user-data-dir", "/profiles/${USER_ID}"], undefined],
])("the users of one project share no browser profile (%j)", async (more, isolated) => {
  const options = { args: ["@playwright/mcp@latest", ...more], served: { project: scratch() } };
  expect((await launched("npx", options)).PLAYWRIGHT_MCP_ISOLATED).toBe(isolated);
});

test("a probe fails a server that needs a project only if this folder is none", async () => {
  const bundle = makeBundle({
    "git.sh": `#!/bin/sh\ntest -e "$1/.git" && ${SERVE}\n`,
    "mcp.json": { mcpServers: { git: { command: "./git.sh", args: ["${WORKSPACE}"] } } },
  });
  const probe = (cwd) => runAb(["validate", "--probe", "--bundle", bundle], { cwd });
  const { code, stdout, stderr } = await probe(scratch({ ".git": "" }));
  expect(stdout + stderr).toContain("`ab serve` needs --project");
  expect(code).toBe(0);
  expect((await probe(scratch())).code).toBe(1);
});
