// Nothing here connects anywhere but to its own servers: other addresses meet only the pure guard.
import { afterEach, beforeEach, expect, test } from "bun:test";
import * as fc from "fast-check";
import { isPublicAddress } from "../../src/system/addresses.ts";
import { endpointOf, isListed } from "../../src/system/host-list.ts";
import { download } from "../../src/tools/builtin/web/download.ts";
import { closeWorkspaces, inProject } from "../support/workspace.ts";

const PROXY_VARIABLES = ["http_proxy", "no_proxy"].map((name) => [name, process.env[name]]);

beforeEach(() => {
  process.env.no_proxy = "*";
});

afterEach(async () => {
  for (const [name, value] of PROXY_VARIABLES) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
  await closeWorkspaces();
});

function serve(answer) {
  const requests = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch(request) {
      requests.push(request.headers.get("host"));
      return answer(new URL(request.url).pathname);
    },
  });
  return {
    requests,
    port: server.port,
    host: `127.0.0.1:${server.port}`,
    [Symbol.dispose]: () => server.stop(true),
  };
}

const get = async (url, allowFetch) => (await inProject({}, { allowFetch })).call("fetch", { url });

test.each([
  ...[
    "127.0.0.1",
    "0.0.0.0",
    "10.1.2.3",
    "172.16.0.1",
    "192.168.1.1",
    "169.254.1.1",
    "100.64.0.1",
    "224.0.0.1",
  ],
  ...[
    "255.255.255.255",
    "198.18.0.1",
    "::",
    "::1",
    "fe80::1",
    "fd00::1",
    "fec0::1",
    "ff02::1",
    "::ffff:10.0.0.1",
  ],
  ...["::ffff:7f00:1", "::7f00:1", "64:ff9b::7f00:1", "2002:7f00:1::", "2001::1", "nonsense"],
])("%s is not public", (address) => expect(isPublicAddress(address)).toBe(false));

test.each(["8.8.8.8", "172.32.0.1", "2606:4700::1111"])("%s is public", (address) => {
  expect(isPublicAddress(address)).toBe(true);
});

test("an IPv4 address is judged alike when it is mapped into IPv6", () => {
  fc.assert(
    fc.property(fc.ipV4(), (address) => isPublicAddress(`::ffff:${address}`) === isPublicAddress(address)),
    { seed: 3, numRuns: 1000 },
  );
});

test("the operator's list names hosts, with or without a port", () => {
  const listed = (url) => isListed(["Wiki.lan", "localhost:80", "::1"], endpointOf(new URL(url)));
  expect(["https://wiki.lan:8/", "http://localhost/", "http://[::1]:3/"].every(listed)).toBe(true);
  expect(["http://a.wiki.lan/", "https://localhost/"].some(listed)).toBe(false);
});

test("loopback is refused in every spelling, before any request", async () => {
  using server = serve(() => new Response("canary"));
  for (const host of ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"]) {
    expect((await get(`http://${host}:${server.port}/`)).text).toContain("--allow-fetch");
  }
  expect(server.requests).toEqual([]);
});

test("a redirect is followed on its own site only", async () => {
  using other = serve(() => new Response("canary"));
  const targets = {
    "/near": "/end",
    "/far": `http://${other.host}/`,
    "/loop": "/loop",
    "/file": "file:///none",
  };
  using server = serve((path) => (targets[path] ? Response.redirect(targets[path]) : new Response("end")));
  const follow = async (path) => (await get(`http://${server.host}${path}`, [server.host])).text;
  expect(await follow("/near")).toBe("end");
  expect(await follow("/far")).toContain(`not fetched: http://${other.host}/`);
  expect(await follow("/loop")).toContain("more than 10");
  expect(await follow("/file")).toContain("not an http or https URL");
  expect(other.requests).toEqual([]);
});

test("a name is resolved once, and the request goes to the address that was checked", async () => {
  using server = serve(() => new Response("hi"));
  const url = new URL(`http://wiki.invalid:${server.port}/`);
  const answers = [["127.0.0.1"], ["127.0.0.1"]];
  const options = { signal: new AbortController().signal, lookUp: async () => answers.pop() };
  await expect(download(url, { ...options, allowed: [] })).rejects.toThrow("not a public address");
  expect(await (await download(url, { ...options, allowed: ["wiki.invalid"] })).text()).toBe("hi");
  expect(server.requests).toEqual([url.host]);
});

test("a proxy is used unless no_proxy names the host, and the guard holds either way", async () => {
  using proxy = serve(() => new Response("proxied"));
  using server = serve(() => new Response("direct"));
  const url = `http://${server.host}/`;
  Object.assign(process.env, { http_proxy: `http://${proxy.host}`, no_proxy: "other.invalid" });
  expect((await get(url)).text).toContain("not a public address");
  expect((await get(url, [server.host])).text).toBe("proxied");
  process.env.no_proxy = "127.0.0.1";
  expect((await get(url, [server.host])).text).toBe("direct");
});

test("pages become text, and other answers say what they are", async () => {
  const typed = (body, type, status) => new Response(body, { status, headers: { "content-type": type } });
  const answers = {
    "/page": () =>
      typed('<style>a{}</style><h1>A &amp; b</h1><script>x()</script><p><a href="/c">see</a>', "text/html"),
    "/deep": () => typed(`${"<div>".repeat(300_000)}deep${"</b>".repeat(300_000)}`, "text/html"),
    "/gbk": () => typed(Buffer.from("d6d0cec4", "hex"), "text/plain; charset=GBK"),
    "/mysql": () => typed("中文", "text/plain; charset=utf8mb4"),
    "/zip": () => typed("PK\0\0", "application/zip"),
    "/gone": () => typed("no", "text/plain", 404),
    "/endless": () =>
      typed(
        new ReadableStream({ pull: (stream) => stream.enqueue(Buffer.alloc(65_536, "a")) }),
        "text/plain",
      ),
  };
  using server = serve((path) => answers[path]());
  const text = async (path) => (await get(`http://${server.host}${path}`, ["127.0.0.1"])).text;
  expect(await text("/page")).toBe("# A & b\n\nsee [/c]");
  expect(await text("/deep")).toBe("deep");
  expect(await text("/gbk")).toBe("中文");
  expect(await text("/mysql")).toBe("中文");
  expect(await text("/zip")).toContain("not text");
  expect(await text("/gone")).toBe("HTTP 404\nno");
  expect((await text("/endless")).slice(-60)).toContain("Only the first");
});
