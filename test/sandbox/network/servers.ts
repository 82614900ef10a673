// What commands reach in these tests, all on loopback: a registry for npm, pip and git, and a company's proxy.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { cleanEnv, scratch } from "../../support/ab.ts";

/** Loopback, but not a name that the sandbox keeps for itself, so it is reached through the proxy. */
export const HOST = "127.0.0.2";

const WHEEL = "greet-1.0-py3-none-any.whl";

const SET_UP = `
key="-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
openssl req -x509 $key -subj /CN=Company -addext keyUsage=keyCertSign -keyout ca.key -out ca.crt
openssl req -x509 $key -subj /CN=registry -CA ca.crt -CAkey ca.key -keyout key.pem -out cert.pem \\
  -addext subjectAltName=IP:${HOST},DNS:localhost -addext basicConstraints=CA:FALSE
cat ca.key ca.crt > company.pem
tar czf greet.tgz package
python3 -m zipfile -c ${WHEEL} greet.py greet-1.0.dist-info
git init -q repo && echo from git > repo/README
git -C repo add . && git -C repo -c user.name=a -c user.email=a@b.test commit -qm first`;

/** Git's own server, as CGI. */
async function answerGit(root, asked) {
  const { pathname, search } = new URL(asked.url);
  const env = {
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: "1",
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    REQUEST_METHOD: asked.method,
    CONTENT_TYPE: asked.headers.get("content-type") ?? "",
  };
  const { stdout } = Bun.spawnSync(["git", "http-backend"], {
    env: cleanEnv(env),
    stdin: await asked.blob(),
  });
  const headers = { "content-type": /content-type: (.*)\r/i.exec(stdout.toString())[1] };
  return new Response(stdout.subarray(stdout.indexOf("\r\n\r\n") + 4), { headers });
}

export function makeRegistry() {
  const root = scratch({
    "package/package.json": { name: "greet", version: "1.0.0" },
    "package/index.js": 'console.log("from npm")',
    "greet.py": 'print("from pip")',
    "greet-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n",
    "greet-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "greet-1.0.dist-info/RECORD": "",
  });
  const made = Bun.spawnSync(["bash", "-ec", SET_UP], { cwd: root, env: cleanEnv() });
  if (!made.success) throw new Error(made.stderr.toString());
  const tls = { key: readFileSync(join(root, "key.pem")), cert: readFileSync(join(root, "cert.pem")) };

  function start({ secure = true, hostname = HOST } = {}) {
    const requests = [];
    const server = Bun.serve({
      hostname,
      port: 0,
      tls: secure ? tls : undefined,
      fetch(asked) {
        const { pathname, origin } = new URL(asked.url);
        requests.push({ pathname, headers: asked.headers.toJSON() });
        if (pathname === "/hello") return new Response("from curl\n");
        if (pathname === "/echo") return new Response(asked.body);
        if (pathname.startsWith("/repo/")) return answerGit(root, asked);
        if (pathname === "/simple/greet/") {
          return new Response(`<a href="/${WHEEL}">${WHEEL}</a>`, {
            headers: { "content-type": "text/html" },
          });
        }
        if (pathname === "/greet") {
          const version = { name: "greet", version: "1.0.0", dist: { tarball: `${origin}/greet.tgz` } };
          return Response.json({ name: "greet", versions: { "1.0.0": version } });
        }
        if (/\.(tgz|whl)$/.test(pathname)) return new Response(Bun.file(join(root, pathname)));
        return new Response("no such page", { status: 404 });
      },
    });
    const name = `${hostname}:${server.port}`;
    const url = `http${secure ? "s" : ""}://${name}`;
    return { name, url, port: server.port, requests, [Symbol.dispose]: () => void server.stop(true) };
  }
  return { start, tls, authority: join(root, "company.pem") };
}

/** It wants a password, and reaches only `HOST`. Like some real ones, it quotes the request in its error pages. */
export async function startCompanyProxy(password) {
  const seen = [];
  const isKnown = ({ headers }) => headers["proxy-authorization"] === `Basic ${btoa(`ann:${password}`)}`;
  const server = createServer((asked, response) => {
    seen.push(asked.url);
    if (!isKnown(asked)) return response.writeHead(407).end();
    const { port, pathname: path } = new URL(asked.url);
    if (path === "/blocked") return response.writeHead(403).end(JSON.stringify(asked.headers));
    asked.pipe(request({ host: HOST, port, path }, (answer) => answer.pipe(response)));
  });
  server.on("connect", (asked, client) => {
    seen.push(asked.url);
    if (!isKnown(asked)) return client.end("HTTP/1.1 407 Who are you\r\n\r\n");
    const origin = connect(Number(asked.url.split(":")[1]), HOST, () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(origin).pipe(client);
    });
    for (const socket of [client, origin]) socket.on("error", () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: server.address().port, seen, [Symbol.dispose]: () => void server.close() };
}
