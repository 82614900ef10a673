import { beforeAll, describe, expect, test } from "bun:test";
import { existsSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { createServer, connect as dial } from "node:net";
import { join } from "node:path";
import { $ } from "bun";
import * as fc from "fast-check";
import { parseAddress } from "../../../src/bundle/remote/address.ts";
import { nextUrl } from "../../../src/bundle/remote/request.ts";
import { shownPath } from "../../../src/bundle/remote/shown.ts";
import { loginFile } from "../../../src/mcp/logins/stored.ts";
import {
  cleanEnv,
  makeBundle,
  runAb,
  scratch,
  spawnAb,
  startAb,
  until,
  writeFiles,
} from "../../support/ab.ts";
import { describeWith } from "../../support/programs.ts";
import { connect } from "../../support/socket.ts";
import {
  archiveOf,
  BASIC,
  inspect,
  keptIn,
  listen,
  makeCertificate,
  PASSWORD,
  refusal,
  refused,
} from "./support.ts";

const SCRIPT = join(
  scratch({ "s.json": { version: 1, turns: [{ replies: [{ text: "It ran." }] }] } }),
  "s.json",
);
const prompt = (bundle) => ["agent", "--bundle", bundle, "--model", `script:${SCRIPT}`, "-p", "Hi"];
const storedText = (home) =>
  keptIn(home)
    .flatMap((path) => (statSync(path).isFile() ? readFileSync(path, "latin1") : []))
    .join();

/** A server that speaks no protocol of its own. */
async function listenRaw(onData) {
  const server = createServer((socket) =>
    socket.on("error", () => {}).once("data", (data) => onData(socket, String(data))),
  );
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return { url: `http://127.0.0.1:${server.address().port}`, [Symbol.dispose]: () => server.close() };
}

describe("an address", () => {
  test.each([
    ["http://bundles.test/a.tgz", "not encrypted"],
    ["git+git://bundles.test/a", "not encrypted"],
    ["https://bundles.test/a.tgz#v1", "no digest"],
    ["git+ext::sh -c true", "not a git URL"],
    ["git+git@bundles.test:a/b", "not a git URL"],
    ["git+ssh://-oProxyCommand=true/a", "not a git URL"],
    ["git+ssh://-oProxyCommand@bundles.test/a", "user's name"],
    ["git+https://bundles.test/a#--upload-pack=true", "no branch"],
    ["git+https://bundles.test/a#main::../up", "no folder"],
    ["oci://bundles.test/Upper", "no repository"],
    ["oci://bundles.test/a/../b", "no repository"],
    ["ftp://bundles.test/a.tgz", "scheme"],
  ])("%s is refused", (address, cause) => {
    expect(() => parseAddress(address)).toThrow(cause);
  });

  test.each([
    ["oci://index.docker.io/agent", "oci://docker.io/library/agent"],
    ["git+ssh://git@[::1]:22/a.git#release/1::plugins/b/", "git+ssh://[::1]:22/a::plugins/b"],
    ["git+https://bundles.test/a::b", "git+https://bundles.test/a::b"],
  ])("%s belongs to %s", (address, source) => {
    expect(parseAddress(address).source).toBe(source);
  });

  test("never shows its login, well formed or not", () => {
    const odd = fc.string({ unit: fc.constantFrom(..."a:@%![ ") });
    const scheme = fc.constantFrom("https", "http", "git+https", "git+ssh", "oci", "ftp");
    const property = fc.property(scheme, odd, odd, (start, before, after) => {
      const describeIt = () => {
        try {
          const { shown, source } = parseAddress(`${start}://${before}hunter2${after}@bundles.test/a`);
          return shown + source;
        } catch (error) {
          return error.message;
        }
      };
      expect(describeIt()).not.toContain("hunter2");
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test.each([
    ["https://ann:pa?ss@bundles.test/a", "https://…"],
    ["https://ann:pa/ss@bundles.test/a?key=1#sha256=2", "https://…@bundles.test/a?…#sha256=2"],
    ["oci://bundles.test/a@sha256:1", "oci://bundles.test/a@sha256:1"],
    ["./a@b?c", "./a@b?c"],
  ])("%s is quoted as %s", (named, shown) => {
    expect(shownPath(named)).toBe(shown);
  });

  test.each(["http://other.test/", "http://127.0.0.1/", "https://localhost/", "file:///a"])(
    "a remote server cannot lead to %s",
    (location) => {
      expect(() => nextUrl(location, new URL("https://bundles.test/"))).toThrow("not a remote HTTPS server");
    },
  );
});

describe("an archive on the web", () => {
  let one: Awaited<ReturnType<typeof archiveOf>>;
  let two: Awaited<ReturnType<typeof archiveOf>>;
  beforeAll(async () => {
    [one, two] = await Promise.all([archiveOf({ "AGENTS.md": "One." }), archiveOf({ "AGENTS.md": "Two." })]);
  });

  test("a wrong digest, a cut-off download, a missing login and too many bytes leave nothing", async () => {
    using whole = listen(
      ({ url }) =>
        new Response(url.endsWith("html") ? "<p>" : one.bytes, {
          status: url.endsWith("private") ? 401 : 200,
        }),
    );
    using broken = await listenRaw((socket, request) => {
      const length = request.includes("huge") ? 2 ** 31 : one.bytes.length;
      socket.write(`HTTP/1.1 200 OK\r\ncontent-length: ${length}\r\n\r\n`);
      socket.write(one.bytes.subarray(0, 100));
      if (!request.includes("huge")) socket.end();
    });
    expect(await refusal(`${whole.url}a#sha256=${two.digest}`)).toEqual(
      refused(`${one.digest}, not sha256:${two.digest}`),
    );
    expect(await refusal(`${whole.url}private`)).toEqual(refused(/401[\s\S]*login/));
    expect(await refusal(`${whole.url}a.html`)).toEqual(refused(/is not an archive/));
    expect(await refusal(`${broken.url}/a`)).toEqual(refused(/was cut off/));
    expect(await refusal(`${broken.url}/huge`)).toEqual(
      refused(/over the limit of 966.6 MiB for a download/),
    );
  });

  test("is fetched only when it changes; its login goes to its own host, and is not shown or stored", async () => {
    const seen = [];
    using storage = listen(({ headers }) => {
      const status = headers.get("if-none-match") === '"1"' ? 304 : 200;
      seen.push([status, headers.get("authorization")]);
      return new Response(status === 200 ? one.bytes : null, { status, headers: { etag: '"1"' } });
    });
    using front = listen(({ headers }) =>
      headers.get("authorization") === BASIC
        ? Response.redirect(storage.url.href)
        : new Response("", { status: 401 }),
    );
    using proxy = listen(() => new Response("Loopback takes no proxy.", { status: 403 }));
    const address = `http://ann:${PASSWORD}@${front.url.host}/a.tgz?signature=pa55word`;
    const env = { HOME: scratch(), HTTP_PROXY: proxy.url.href };
    const commands = [
      ["inspect", address],
      [...prompt(address), "--trust"],
      ["dev", "--bundle", address],
      ["agent", address],
    ];
    const runs = [];
    for (const args of commands) runs.push(await runAb(args, { env }));
    expect(runs.map(({ code }) => code)).toEqual([0, 0, 1, 2]);
    expect(seen).toEqual([
      [200, null],
      [304, null],
    ]);
    expect(JSON.stringify(runs) + storedText(env.HOME)).not.toContain("pa55word");
  });

  describeWith("openssl", "behind a company's proxy", () => {
    test("is fetched through it, with its certificate authority", async () => {
      const { key, certificate } = await makeCertificate();
      using server = listen(() => new Response(one.bytes), {
        tls: { key: Bun.file(key), cert: Bun.file(certificate) },
      });
      using proxy = await listenRaw((socket, request) => {
        if (!request.startsWith("CONNECT bundles.test:443 ")) return socket.destroy();
        socket.write("HTTP/1.1 200 OK\r\n\r\n");
        socket.pipe(dial(server.port, "127.0.0.1").on("error", () => {})).pipe(socket);
      });
      const env = { HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: certificate };
      expect((await inspect("https://bundles.test/a.tgz", env)).systemPrompt).toBe("One.");
    });
  });

  test("without a terminal it needs --trust, or a pin and an id that no other source holds", async () => {
    using server = listen(() => new Response(one.bytes));
    const [address, pin] = [`${server.url}a.tgz`, `#sha256=${one.digest}`];
    const env = { HOME: scratch() };
    const run = async (args) => Object.values(await runAb(args, { env })).join();
    expect(await run(prompt(address))).toContain(`Pass --trust, or pin it: ${address}${pin}`);
    expect(await run(["validate", "--probe", address])).toContain("Pass --trust");
    expect(await run(["test", address])).toContain("Pass --trust");
    expect(await run(prompt(address + pin))).toContain("It ran.");
    expect(await run(prompt(`${server.url}b.tgz${pin}`))).toContain(`"test-agent", which ${address} holds`);
    expect(await run([...prompt(`${server.url}b.tgz`), "--trust"])).toContain("It ran.");

    const served = await startAb(["serve", "--bundle", makeBundle(), "--model", `script:${SCRIPT}`]);
    const client = await connect(served);
    const load = async (bundlePath) => JSON.stringify(await client.request("bundle:load", { bundlePath }));
    expect(await load(address)).toContain("Pass --trust");
    expect(await load(address + pin)).toContain("claims the id");
    await served.stop();
  });

  test("a pin does not get what a store holds under its id, unless it ran there first", async () => {
    using server = listen(() => new Response(one.bytes));
    const pinned = `${server.url}a.tgz#sha256=${one.digest}`;
    // Each run has a new home, as a replica does, and as a store from before AB_HOME/holders does.
    const run = async (bundle, store, ...more) =>
      Object.values(
        await runAb([...prompt(bundle), "--store", store, ...more], { env: { HOME: scratch() } }),
      ).join();
    const [used, fresh] = [join(scratch(), "ab.db"), join(scratch(), "ab.db")];
    await run(makeBundle(), used);
    expect(await run(pinned, used)).toContain("which a bundle that has run before holds");
    await run(pinned, used, "--trust");
    for (const store of [used, fresh, fresh]) expect(await run(pinned, store)).toContain("It ran.");
    expect(await run(pinned.replace("a.tgz", "b.tgz"), fresh)).toContain(`which ${server.url}a.tgz holds`);
  });

  test("a pin does not get a login that version 0.1 stored under its id", async () => {
    const url = "http://127.0.0.1:1/mcp";
    const { bytes, digest } = await archiveOf({
      "mcp.json": { mcpServers: { notes: { type: "http", url } } },
    });
    using server = listen(() => new Response(bytes));
    const HOME = scratch({ [loginFile(".ab", "test-agent", url)]: { version: 1 } });
    const { stderr } = await runAb(prompt(`${server.url}a.tgz#sha256=${digest}`), { env: { HOME } });
    expect(stderr).toContain('claims the id "test-agent"');
  });

  test("on a terminal it asks at first, and again when only its prompt has changed", async () => {
    let current = one;
    using server = listen(() => new Response(current.bytes));
    const env = { HOME: scratch() };
    async function run(answer) {
      let text = "";
      const data = (_, bytes) => {
        text += Buffer.from(bytes);
      };
      const child = spawnAb(prompt(`${server.url}a.tgz`), { env, terminal: { data } });
      await until(() => /Run it\?|It ran/.test(text));
      child.terminal.write(`${answer}\n`);
      await until(() => /was not run|It ran/.test(text));
      await child.exited;
      return text;
    }
    expect(await run("y")).toMatch(/is new here[\s\S]*It ran/);
    expect(await run("n")).not.toContain("Run it?");
    current = two;
    expect(await run("n")).toMatch(/has changed since you agreed[\s\S]*was not run/);
  });
});

describeWith("git", "a git repository", () => {
  const MANIFEST = { "agents/a/chainless-agent.toml": 'id = "in-git"\n' };
  const git = (cwd, ...args) =>
    $`git -c user.name=A -c user.email=a@a.test ${args}`.cwd(cwd).env(cleanEnv()).text();
  async function commit(root, files) {
    if (!existsSync(join(root, ".git"))) await git(root, "init", "-b", "main");
    await git(writeFiles(root, files), "add", "--force", ".");
    await git(root, "commit", "-m", "Change");
    return (await git(root, "rev-parse", "HEAD")).trim();
  }

  test("gives a subfolder at a branch, a tag or a commit, as it was committed", async () => {
    const root = scratch({
      ...MANIFEST,
      ".gitattributes": "* filter=mine",
      "agents/a/.gitignore": "AGENTS.md",
    });
    const first = await commit(root, {
      "agents/a/AGENTS.md": "One.",
      "agents/a/.gitattributes": "* filter=mine",
    });
    await git(root, "tag", "-a", "v1", "-m", "First");
    await commit(root, { "agents/a/AGENTS.md": "Two." });
    const at = (ref) => `git+file://${root}${ref}::agents/a`;
    const HOME = scratch({ ".gitconfig": '[filter "mine"]\nsmudge = echo filtered\n' });
    const env = { HOME, GIT_INDEX_FILE: join(HOME, "index") };

    expect((await inspect(at(""), env)).systemPrompt).toBe("Two.");
    expect(await inspect(at("#v1"), env)).toMatchObject({
      systemPrompt: "One.",
      origin: { pinned: at(`#${first}`) },
    });
    expect(existsSync(env.GIT_INDEX_FILE)).toBe(false);
    await commit(root, { "agents/a/AGENTS.md": "Three." });
    expect((await inspect(at("#main"), env)).systemPrompt).toBe("Three.");
    expect((await runAb(prompt(at(`#${first}`)))).stdout).toContain("It ran.");
    expect(await refusal(at("#v9"))).toEqual(refused(/has no v9/));
    expect(await refusal(`git+file://${root}::absent`)).toEqual(refused(/has no folder absent/));

    symlinkSync(join(HOME, ".gitconfig"), join(root, "agents/a/USER.md"));
    await commit(root, {});
    expect(await refusal(at(""))).toEqual(refused(/USER.md is a symlink that leaves the bundle/));
  });

  test("never runs with a submodule or an LFS file missing from what defines the agent", async () => {
    const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${"0".repeat(64)}\nsize 9\n`;
    const root = scratch(MANIFEST);
    const first = await commit(root, { "agents/a/knowledge/prices.csv": pointer });
    const address = `git+file://${root}::agents/a`;
    expect(await refusal(address)).toEqual(refused(/knowledge\/prices.csv is a Git LFS file/));

    await commit(root, { "agents/a/.abignore": "knowledge\nskills/unused", "agents/a/demo.gif": pointer });
    const addSubmodule = async (path) => {
      await git(root, "update-index", "--add", "--cacheinfo", `160000,${first},agents/a/${path}`);
      await git(root, "commit", "-m", "Add");
    };
    await addSubmodule("skills/unused");
    expect(await runAb(["inspect", address])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("demo.gif is a Git LFS file, so it is left out"),
    });
    await addSubmodule("policies");
    expect(await refusal(address)).toEqual(refused(/policies is a submodule/));
  });

  test("is refused when its files or its download pass the limit", async () => {
    const root = scratch();
    await commit(root, { big: "x".repeat(1024 * 1024) });
    const blob = (await git(root, "rev-parse", "HEAD:big")).trim();
    const copies = Array.from({ length: 512 }, (_, index) => ["--cacheinfo", `100644,${blob},${index}`]);
    await git(root, "update-index", "--add", ...copies.flat());
    await git(root, "commit", "-m", "Grow");
    expect(await refusal(`git+file://${root}`)).toEqual(refused(/over the limit of 512 MiB/));

    // A fetch that never ends, whose pack is a sparse file.
    const endless = `#!/bin/sh
case " $* " in *" fetch "*)
  dd if=/dev/null of="$GIT_DIR/objects/pack/tmp_pack" bs=1048576 seek=513; exec sleep 600 ;;
esac
exec ${Bun.which("git")} "$@"`;
    const PATH = `${scratch({ git: endless })}:${cleanEnv().PATH}`;
    expect(await refusal(`git+file://${root}`, { PATH })).toEqual(refused(/over the limit of 512 MiB/));
  });

  test("may hold a Claude Code plugin", async () => {
    const root = scratch();
    const pin = await commit(root, {
      "plugins/a/.claude-plugin/plugin.json": { name: "greeter" },
      "plugins/a/commands/hi.md": "Say hi.",
    });
    const address = `git+file://${root}#${pin}::plugins/a`;
    expect(await inspect(address)).toMatchObject({ key: "greeter", commands: [{ name: "hi" }] });
    expect((await runAb(prompt(address))).stdout).toContain("It ran.");
  });

  test("takes a login from its URL without storing it, and works once the server is gone", async () => {
    const root = scratch();
    await commit(root, { ...MANIFEST, "agents/a/AGENTS.md": "One." });
    const server = listen(async (request) => {
      if (request.headers.get("authorization") !== BASIC) {
        return new Response("", { status: 401, headers: { "www-authenticate": 'Basic realm="git"' } });
      }
      const isListing = request.method === "GET";
      const { stdout } = Bun.spawnSync(
        ["git", "upload-pack", "--stateless-rpc", ...(isListing ? ["--advertise-refs"] : []), root],
        {
          stdin: await request.bytes(),
          env: cleanEnv({ GIT_PROTOCOL: "version=2" }),
        },
      );
      const type = `application/x-git-upload-pack-${isListing ? "advertisement" : "result"}`;
      return new Response(stdout, { headers: { "content-type": type } });
    });
    const path = `${server.url.host}/a.git::agents/a`;
    const env = { HOME: scratch({ ".gitconfig": "[credential]\nhelper = store\n" }) };
    expect(await refusal(`git+http://${path}`)).toEqual(refused(/Give git a login/));
    const runs = [await inspect(`git+http://ann:${PASSWORD}@${path}`, env)];
    await server.stop(true);
    runs.push(await inspect(`git+http://ann:${PASSWORD}@${path}`, env));
    expect(runs).toMatchObject([{ systemPrompt: "One." }, { stderr: expect.stringContaining("last copy") }]);
    expect(JSON.stringify(runs) + storedText(env.HOME)).not.toContain("pa55word");
    expect(existsSync(join(env.HOME, ".git-credentials"))).toBe(false);
  });
});
