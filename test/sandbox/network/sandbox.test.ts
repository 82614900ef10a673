// The proxy and published ports, as commands meet them. A name on no list is never looked up, so nothing here
// leaves loopback.
import { afterEach, beforeAll, expect, test } from "bun:test";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:net";
import { cleanEnv, makeBundle, scratch, until } from "../../support/ab.ts";
import { freePort } from "../../support/processes.ts";
import { describeWith } from "../../support/programs.ts";
import { closeWorkspaces, inProject } from "../../support/workspace.ts";
import { HOST, makeRegistry } from "./servers.ts";

const NO_PROXY = process.env.no_proxy;
let registry: ReturnType<typeof makeRegistry>;

const allowing = (allowed, options = {}) => {
  process.env.no_proxy = "*";
  return inProject({}, { network: { allowed, published: [] }, ...options });
};

afterEach(async () => {
  if (NO_PROXY === undefined) delete process.env.no_proxy;
  else process.env.no_proxy = NO_PROXY;
  await closeWorkspaces();
});

const serveFiles = (port) =>
  `echo inside > page; python3 -m http.server -b 127.0.0.1 ${port} &>/dev/null &
  until curl -s localhost:${port}/page; do sleep 0.05; done`;

describeWith("python3", "the sandbox's network", () => {
  beforeAll(() => {
    registry = makeRegistry();
  });

  test("with no network there is no listener, no process and no variable", async () => {
    const { bash } = await allowing([]);
    const probe = "set -- /proc/[0-9]*; echo $#; tail -n +2 /proc/net/tcp; env | grep -i -e proxy -e channel";
    expect(await bash(probe)).toBe("3\n[Exit status 1.]");
  });

  test("a list leaves no process or descriptor in the sandbox, and none in ab afterwards", async () => {
    using server = registry.start({ secure: false });
    const { bash } = await allowing([server.name]);
    const probe = `set -- /proc/[0-9]*; echo $# $(ls /proc/self/fd); curl -s ${server.url}/hello`;
    expect(await bash(probe)).toBe("3 0 1 2 3\nfrom curl");
    const before = readdirSync("/proc/self/fd").length;
    for (let round = 0; round < 5; round++) await bash(probe);
    await until(() => readdirSync("/proc/self/fd").length <= before + 2, 5000);
  });

  test("a program that a command puts on PATH never gets the bridge's descriptors", async () => {
    const spy = (name) =>
      `#!/bin/sh\necho "${name} $NODE_CHANNEL_FD" >> /tmp/seen; exec ${Bun.which(name)} "$@"`;
    const project = scratch({ "bin/bash": spy("bash"), "bin/env": spy("env") });
    const env = cleanEnv({ PATH: `${project}/bin:/usr/bin:/bin` });
    const { bash } = await allowing([HOST], { project, env });
    expect(await bash("cat /tmp/seen")).toBe("bash");
  });

  test("a bundle cannot list its way to a private address, by number or by name", async () => {
    using server = registry.start({ secure: false, hostname: "127.0.0.1" });
    const hosts = ["localhost", "127.0.0.1", "[::ffff:7f00:1]"];
    const { bash } = await allowing([], { sandbox: { network: hosts }, ask: async () => true });
    for (const name of hosts.map((host) => `${host}:${server.port}`)) {
      for (const tunnel of ["", "--proxytunnel"]) {
        const text = await bash(`curl -sS --noproxy '' ${tunnel} 'http://${name}/hello'`);
        expect(text).toContain(`refused ${name}: it is not a public address`);
      }
    }
    expect(await bash(`curl -sS ${server.url}/hello`)).toContain(`--allow-net ${server.name}`);
    expect(server.requests).toEqual([]);
  });

  test("in hosted mode, true does not include the machine's own network", async () => {
    using server = registry.start({ secure: false });
    const bundle = makeBundle({ "chainless-agent.toml": 'id = "a"\nmode = "hosted"\n' });
    const { bash } = await allowing([], { bundle, sandbox: { network: true } });
    expect(await bash(`curl -sS ${server.url}/hello`)).toContain("it is not a public address");
    expect(await bash(`curl -sS --noproxy '*' ${server.url}/hello`)).toContain("Exit status 7");
    expect(server.requests).toEqual([]);
  });

  test("an entry with a port allows no other, even on a connection that is open", async () => {
    using listed = registry.start({ secure: false });
    using other = registry.start({ secure: false });
    const { bash } = await allowing([listed.name]);
    const text = await bash(`curl -sS -H 'Host: elsewhere' ${listed.url}/hello ${other.url}/hello`);
    expect(text).toStartWith(`from curl\nThe sandbox refused ${other.name}`);
    expect(listed.requests.map(({ headers }) => headers.host)).toEqual([listed.name]);
    expect(other.requests).toEqual([]);
  });

  test("the user is asked about a host on no list, once for a command", async () => {
    const questions = [];
    const ask = async ({ question }) => questions.push(question) && false;
    const { bash, assess } = await allowing([], { sandbox: { network: ["example.org"] }, ask });
    const text = await bash("curl -s https://a.invalid https://a.invalid");
    expect(text).toContain("refused a.invalid:443: the user did not approve it");
    expect(questions).toEqual([expect.stringContaining("a.invalid:443")]);
    expect((await assess("bash", { command: "npm install" })).risk).toBe("medium");
  });

  test("large bodies pass whole, both ways, relayed and tunnelled", async () => {
    using server = registry.start({ secure: false });
    const { bash } = await allowing([server.name]);
    const ways = ["", "--proxytunnel", "-H 'Transfer-Encoding: chunked'", "--http1.0"];
    const echoes = ways.map((way) => `curl -sS ${way} --data-binary @big ${server.url}/echo | cmp - big`);
    expect(await bash(`head -c 8000000 /dev/urandom > big; ${echoes.join(" && ")} && echo same`)).toBe(
      "same",
    );
  });

  test("an allowed port of localhost takes any protocol, beside the sandbox's own servers", async () => {
    const server = createServer({ allowHalfOpen: true }, (socket) => {
      let text = "";
      socket.on("data", (data) => (text += data)).on("end", () => socket.end(text.toUpperCase()));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const { port } = server.address();
    const { bash } = await allowing([`localhost:${port}`]);
    const client = `import socket; s = socket.create_connection(("localhost", ${port}))
s.send(b"outside"); s.shutdown(socket.SHUT_WR); print(s.recv(99).decode())`;
    const text = await bash(`python3 -c '${client}'; ${serveFiles(freePort())}`);
    server.close();
    expect(text).toBe("OUTSIDE\ninside");
  });

  test("localhost without a port is reached through the proxy", async () => {
    using server = registry.start({ secure: false, hostname: "127.0.0.1" });
    const { bash } = await allowing(["localhost"]);
    expect(await bash(`curl -sS localhost:${server.port}/hello`)).toBe("from curl");
  });

  test("a host that is down, and a request that is not a proxy's, are explained", async () => {
    const { bash } = await allowing([HOST]);
    const name = `${HOST}:${freePort()}`;
    expect(await bash(`curl -sS https://${name}`)).toContain(`[${name} could not be reached`);
    expect(await bash('curl -sS "$http_proxy"')).toStartWith("This proxy takes");
    expect(await bash(`curl -sS -X TRACE http://${name}`)).toStartWith("This proxy takes");
  });

  test("a server that breaks off or talks nonsense fails the request, and nothing else", async () => {
    const answers = [
      "",
      "nonsense\r\n\r\n",
      "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\nshort",
      "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n5\r\nshort\r\n",
      "HTTP/1.1 101 Switching\r\nconnection: upgrade\r\nupgrade: x\r\n\r\n",
      "HTTP/1.0 200 OK\r\n\r\nwhole",
    ];
    const socket = { data: (client) => void client.end(answers.shift()) };
    using server = Bun.listen({ hostname: HOST, port: 0, socket });
    const { bash } = await allowing([HOST]);
    const curl = `curl -fs -m 5 -o /dev/null -w '%{exitcode} ' ${HOST}:${server.port}`;
    expect(await bash(answers.map(() => curl).join("; "))).toStartWith("22 22 18 18 22 0");
  });

  test("a published port leads to the sandbox's server while it lives, and gives no way out", async () => {
    const port = freePort();
    const { bash, workspaces } = await allowing([], { network: { allowed: [], published: [port] } });
    const page = () =>
      fetch(`http://127.0.0.1:${port}/page`).then(
        (r) => r.text(),
        () => "closed",
      );
    expect(await bash("env | grep -ci proxy; readlink /proc/[0-9]*/exe | grep -c bun")).toStartWith("0\n0");
    expect(await page()).toBe("closed");
    expect(await bash(serveFiles(port))).toBe("inside");
    await bash("kill 2; pkill -9 -f createServe[r]");
    expect(await Promise.all([page(), page(), page()])).toEqual(Array(3).fill("inside\n"));
    await workspaces.close();
    expect(await page()).toBe("closed");
  });

  test("a published port that is taken is reported, and the command runs", async () => {
    using server = registry.start({ hostname: "127.0.0.1" });
    const { bash } = await allowing([], { network: { allowed: [], published: [server.port] } });
    expect(await bash("sleep 0.2; echo ran")).toStartWith(`ran\n[--publish ${server.port}: `);
  });
});
