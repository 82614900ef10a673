// A session's files over HTTP: what goes in and out, and all that must not.
import { Database } from "bun:sqlite";
import { afterAll, beforeAll, expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { appendFileSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { connect as connectTcp } from "node:net";
import { join } from "node:path";
import * as fc from "fast-check";
import { dispositionOf } from "../../src/serve/files/download.ts";
import { runAb, scratch, tokenFor, until } from "../support/ab.ts";
import { startPostgres } from "../support/postgres.ts";
import { describeWith } from "../support/programs.ts";
import { connect, deployment } from "../support/socket.ts";
import { call, reply, send } from "./front-ends-support.ts";

const MIB = 2 ** 20;
const POLICY = { policy: "autopilot", deny: ["read(private/*)", "write(keep/*)"], ask: ["read(asked.txt)"] };

async function serve({ args = [], files } = {}) {
  const setup = deployment(reply, {
    args: ["--max-approval", "autopilot", ...args],
    files: { "policies/approval.json": POLICY, ...files },
  });
  const server = await setup.start();
  const stop = () => Promise.all([server.stop("SIGKILL"), setup.model.stop()]);
  return { ...setup, server, [Symbol.asyncDispose]: stop };
}

async function sessionOn({ url, token }, id) {
  const client = await connect({ url, token });
  const sessionId = id ?? (await client.create());
  const address = (path) =>
    `${url}/sessions/${sessionId}/files/${path.split("/").map(encodeURIComponent).join("/")}`;
  const ask = (target, init) =>
    fetch(new URL(target, `${url}/`), {
      ...init,
      headers: { authorization: `Bearer ${token}`, ...init?.headers },
    });
  const say = async (content, attachments) =>
    (await client.end(client.send("session-message", { sessionId, content, attachments }))).payload.content;
  return {
    ...{ client, sessionId, address, ask, say },
    put: (path, body, headers) => ask(address(path), { method: "PUT", body, headers }),
    get: (path) => ask(address(path)),
    list: async () => (await ask(address("").slice(0, -1))).json(),
    bash: (command) => say(call("bash", { command })),
    /** An upload whose body the test writes itself. */
    begin(path, length) {
      const { hostname, port, pathname } = new URL(address(path));
      const socket = connectTcp(Number(port), hostname).on("error", () => {});
      socket.write(`PUT ${pathname} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${token}\r\n`);
      socket.write(`content-length: ${length}\r\n\r\nstart`);
      const status = new Promise((resolve) =>
        socket.once("data", (data) => resolve(Number(`${data}`.slice(9, 12)))),
      );
      return { socket, status };
    },
  };
}

const filesIn = (folder, pattern) => [
  ...new Bun.Glob(pattern).scanSync({ cwd: folder, dot: true, absolute: true }),
];
const draftsOf = ({ env }) => filesIn(env.HOME, "**/incoming/*");
const bytesOf = async (response) => Buffer.from(await (await response).bytes());
const streamOf = (...chunks) => ReadableStream.from(chunks);

let app: Awaited<ReturnType<typeof serve>>;
beforeAll(async () => {
  // A bundle's code may run git in the workspace, so there is something to protect.
  const files = { "hooks/session/end.ts": "export default () => {};" };
  app = await serve({ args: ["--allow-origin", "https://app.example"], files });
});
afterAll(() => app[Symbol.asyncDispose]());

async function rootOf(session) {
  const name = crypto.randomUUID();
  await session.put(name, "");
  return join(filesIn(app.env.HOME, `**/${name}`)[0], "..");
}

test("a file goes in and comes back, as it was when it was sent, and for its user alone", async () => {
  const s = await sessionOn(app.server);
  const data = randomBytes(MIB + 1);
  const put = await s.put("in/data.bin", data);
  expect([put.status, await put.json()]).toEqual([
    201,
    { path: "in/data.bin", size: data.length, mimeType: "application/octet-stream" },
  ]);
  expect(await bytesOf(s.get("in/data.bin"))).toEqual(data);
  await s.say(send("in/data.bin"));
  const { file } = (await s.client.next("file.sent")).payload;
  await s.put("in/data.bin", streamOf(Buffer.from("ne"), Buffer.from("w")));
  expect(await (await s.get("in/data.bin")).text()).toBe("new");
  expect(await bytesOf(s.ask(file.url))).toEqual(data);
  expect(await s.list()).toMatchObject({
    files: [{ path: "in/data.bin", size: 3 }],
    sent: [file],
    truncated: false,
  });
  const { history } = (await s.client.request("session-history", { sessionId: s.sessionId })).payload;
  expect(history.map(({ files }) => files)).toEqual([undefined, undefined, [file]]);

  const bob = await sessionOn({ url: app.server.url, token: await tokenFor("bob", app.env) }, s.sessionId);
  const own = await sessionOn({ url: app.server.url, token: await tokenFor("bob", app.env) });
  const attempts = [
    bob.get("in/data.bin"),
    bob.put("x", "x"),
    bob.ask(file.url),
    own.ask(`${own.address(file.path)}?id=${file.id}`),
  ];
  for (const response of await Promise.all(attempts)) expect(response.status).toBe(404);
  expect((await bob.list()).error.code).toBe("SESSION_NOT_FOUND");
  expect((await fetch(s.address("in/data.bin"))).status).toBe(401);

  await runAb(["sessions", "delete", s.sessionId], { env: app.env });
  using store = new Database(join(app.env.HOME, ".ab/store.db"), { readonly: true });
  for (const table of ["ab_files", "ab_file_entries"]) {
    expect(store.query(`SELECT 1 FROM ${table} WHERE session = ?`).all(s.sessionId)).toEqual([]);
  }
  expect(filesIn(app.env.HOME, "**/data.bin")).toEqual([]);
});

test("a download is never a page, and its name stays text", async () => {
  const s = await sessionOn(app.server);
  for (const name of [
    "page.html",
    "a.svg",
    "a.js",
    '报告 "1";\r\nset-cookie: a=b.css',
    "100% #1?",
    "%41%2F",
  ]) {
    expect((await (await s.put(name, "<script>")).json()).path).toBe(name);
    const response = await s.get(name);
    expect(await response.text()).toBe("<script>");
    expect(Object.fromEntries(response.headers)).toMatchObject({
      "content-type": "application/octet-stream",
      "content-disposition": dispositionOf(name),
      "content-security-policy": "sandbox; default-src 'none'",
      "x-content-type-options": "nosniff",
    });
  }
  const isText = (name) => {
    const [, exact] = /^attachment; filename="[ !#-[\]-~]*"; filename\*=UTF-8''([\w%.!~-]*)$/.exec(
      dispositionOf(name),
    );
    return decodeURIComponent(exact) === name;
  };
  fc.assert(fc.property(fc.oneof(fc.string(), fc.string({ unit: "binary" })), isText), { seed: 17 });

  const preflight = await fetch(s.address("a"), {
    method: "OPTIONS",
    headers: { origin: "https://app.example" },
  });
  expect(preflight.headers.get("access-control-allow-methods")).toContain("PUT");
});

test("secret, protected and rule-covered paths are refused in both directions, and are not listed", async () => {
  const s = await sessionOn(app.server);
  const root = await rootOf(s);
  for (const path of [".env", ".git/config", ".mcp.json", "private/a.txt", "asked.txt"]) {
    expect([path, (await s.put(path, "x")).status]).toEqual([path, 403]);
    await Bun.write(join(root, path), "secret");
    expect([path, (await s.get(path)).status]).toEqual([path, 403]);
  }
  expect((await s.put("keep/a.txt", "x")).status).toBe(403);
  expect((await s.list()).files).toHaveLength(1);
  expect(await s.say(send(".env"))).toContain("may hold secrets");
  expect(await s.say(send("private/a.txt"))).toContain("Denied");
  for (const path of ["a%2F..%2F..%2Fx", "%2Fetc%2Fx", "a//b", "a%00", "x".repeat(256)]) {
    expect([path, (await s.ask(s.address("") + path, { method: "PUT", body: "x" })).status]).toEqual([
      path,
      400,
    ]);
  }
  for (const path of ["private", "plain/a"]) {
    await s.put("plain", "x");
    expect([path, (await s.put(path, "x")).status]).toEqual([path, 409]);
  }
  expect(draftsOf(app)).toEqual([]);
});

test("no link or FIFO leads a transfer elsewhere, not even one that comes halfway", async () => {
  const s = await sessionOn(app.server);
  const root = await rootOf(s);
  const outside = scratch({ "a.txt": "outside" });
  symlinkSync(join(outside, "a.txt"), join(root, "link"));
  symlinkSync(outside, join(root, "folder"));
  Bun.spawnSync(["mkfifo", join(root, "fifo")]);
  for (const path of ["link", "folder/a.txt"]) {
    expect([(await s.get(path)).status, (await s.put(path, "x")).status]).toEqual([403, 403]);
    expect(await s.say(send(path))).toContain("not part of the workspace");
  }
  expect((await s.get("fifo")).status).toBe(404);
  expect(await s.say(send("fifo"))).toContain("not a regular file");
  expect((await s.list()).files).toHaveLength(1);

  await s.put("swapped/other", "");
  const uploads = [s.begin("swapped/a.txt", 8), s.begin("late", 8)];
  await until(() => draftsOf(app).length === 2);
  renameSync(join(root, "swapped"), join(root, "moved"));
  symlinkSync(outside, join(root, "swapped"));
  symlinkSync(join(outside, "a.txt"), join(root, "late"));
  for (const { socket } of uploads) socket.write("end");
  expect(await Promise.all(uploads.map(({ status }) => status))).toEqual([409, 201]);
  expect(await (await s.get("late")).text()).toBe("startend");
  expect([readdirSync(outside), readFileSync(join(outside, "a.txt"), "utf8")]).toEqual([
    ["a.txt"],
    "outside",
  ]);
  expect(draftsOf(app)).toEqual([]);
});

test("an upload that is cut off or too large leaves nothing, and other routes keep their limit", async () => {
  const s = await sessionOn(app.server);
  await s.put("a.txt", "whole");
  const { socket } = s.begin("a.txt", 1000);
  await until(() => draftsOf(app).length === 1);
  socket.destroy();
  await until(() => draftsOf(app).length === 0);
  expect(await (await s.get("a.txt")).text()).toBe("whole");
  expect(await s.begin("new/huge", 512 * MIB + 1).status).toBe(413);
  expect((await s.list()).files).toHaveLength(1);
  for (const path of ["v1/chat/completions", "v1/files", "mcp", "a2a"]) {
    expect((await s.ask(path, { method: "POST", body: Buffer.alloc(8 * MIB + 1) })).status).toBe(413);
  }
  expect(app.server.stderr()).not.toContain("error");
});

test("an upload ends with its session or its token", async () => {
  const s = await sessionOn({ url: app.server.url, token: await tokenFor("eve", app.env) });
  const other = await sessionOn({ url: app.server.url, token: await tokenFor("eve", app.env) });
  const [deleted, revoked] = [s.begin("orphan", 8), other.begin("orphan", MIB)];
  await until(() => draftsOf(app).length === 2);
  await s.client.request("session-delete", { sessionId: s.sessionId });
  deleted.socket.write("end");
  expect(await deleted.status).toBe(404);

  const tokens = JSON.parse((await runAb(["token", "list", "--json"], { env: app.env })).stdout);
  for (const { id } of tokens.filter(({ user }) => user === "eve"))
    await runAb(["token", "revoke", id], { env: app.env });
  await until(() => revoked.socket.write("more") && draftsOf(app).length === 0);
  expect(await revoked.status).toBe(401);
  expect(filesIn(app.env.HOME, "**/orphan")).toEqual([]);
});

test("a download of a file that changes fails, and does not look whole", async () => {
  const s = await sessionOn(app.server);
  const path = join(await rootOf(s), "growing");
  writeFileSync(path, Buffer.alloc(64 * MIB));
  const { hostname, port, pathname } = new URL(s.address("growing"));
  const socket = connectTcp(Number(port), hostname).on("error", () => {});
  socket.write(
    `GET ${pathname} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\nauthorization: Bearer ${app.server.token}\r\n\r\n`,
  );
  let tail = "";
  socket.once("data", () => appendFileSync(path, "more"));
  socket.on("data", (data) => {
    tail = (tail + data.subarray(-5).toString("latin1")).slice(-5);
  });
  await new Promise((resolve) => socket.on("close", resolve));
  expect(tail).not.toBe("0\r\n\r\n");
  expect((await s.list()).files).toHaveLength(2);
});

test("uploads and sent files stay within the user's quota, also in a project", async () => {
  for (const args of [[], ["--project", scratch()]]) {
    await using limited = await serve({ args, files: { "policies/sandbox.json": { maxDiskMb: 4 } } });
    const s = await sessionOn(limited.server);
    const chunk = randomBytes(MIB);
    for (const body of [Buffer.alloc(5 * MIB), streamOf(...Array(5).fill(chunk))]) {
      expect((await (await s.put("big", body)).json()).error.code).toBe("NO_ROOM");
    }
    expect([draftsOf(limited), (await s.list()).files]).toEqual([[], []]);
    expect((await s.put("fits", Buffer.concat([chunk, chunk, chunk]))).status).toBe(201);
    const [path] = filesIn(limited.env.HOME, "**/fits");
    expect(await s.say(send(path))).toContain("Sent fits");
    expect(await s.say(send(path))).toContain("no room");
    expect((await s.list()).sent).toHaveLength(1);
  }
});

test("in a project, uploads are the session's own, and only they and sent files come out", async () => {
  const project = scratch({ "code.ts": "code", "out.txt": "out", ".claude/settings.json": "{}" });
  await using shared = await serve({ args: ["--project", project] });
  const [s, other] = [await sessionOn(shared.server), await sessionOn(shared.server)];
  // The first upload must not stop it.
  await s.bash("sleep 100 &");
  await s.put("data.csv", "a,b\n");
  expect(readdirSync(project).sort()).toEqual([".claude", "code.ts", "out.txt"]);
  const [, path] = /<attachment path="(.*?)" bytes="4">\n1\ta,b/.exec(await s.say("Look", ["data.csv"]));
  expect(await s.bash(`cat ${path}`)).toBe("Result: a,b");
  expect(await other.bash(`cat ${path}`)).toContain("No such file");
  expect(await other.say(call("read", { path }))).toContain("not part of the workspace");

  expect([(await s.get("code.ts")).status, (await s.get("out.txt")).status]).toEqual([404, 404]);
  await s.say(send("out.txt"));
  expect(await (await s.get("out.txt")).text()).toBe("out");
  expect((await other.get("out.txt")).status).toBe(404);
  expect(await s.say(send(".claude/settings.json"))).toContain("protected");
  expect((await s.list()).files.map(({ path }) => path)).toEqual(["data.csv"]);
});

describeWith("postgres", "replicas that share no disk", () => {
  test("an upload reaches a turn on the other, once, and a sent file comes from either", async () => {
    const postgres = await startPostgres();
    await using stack = new AsyncDisposableStack();
    stack.defer(postgres.remove);
    const args = ["--store", await postgres.createDatabase()];
    const first = stack.use(await serve({ args }));
    const second = stack.use(await serve({ args }));
    const token = await tokenFor("ann", first.env, args);
    const here = await sessionOn({ url: first.server.url, token });
    const there = await sessionOn({ url: second.server.url, token }, here.sessionId);

    const data = randomBytes(MIB + 7);
    await here.put("data.bin", "old");
    await here.put("data.bin", data);
    await here.put("empty", "");
    expect(await there.say(send("data.bin"))).toContain(`Sent data.bin (${data.length} bytes)`);
    const { file } = (await there.client.next("file.sent")).payload;
    expect(await bytesOf(here.ask(file.url))).toEqual(data);

    await there.say(call("read", { path: "empty" }));
    await there.say(call("write", { path: "empty", content: "edited" }));
    await there.say("Hello");
    await here.put("later.txt", "later");
    expect(await (await there.get("later.txt")).text()).toBe("later");
    expect((await there.list()).files.map(({ path }) => path)).toEqual(["data.bin", "empty", "later.txt"]);
    expect(await (await there.get("empty")).text()).toBe("edited");
  });
});
