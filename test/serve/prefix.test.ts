// `--public-url`, behind a real proxy.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { makeBundle, runAb, scratch, until } from "../support/ab.ts";
import { freePort } from "../support/processes.ts";
import { describeWith, findProgram } from "../support/programs.ts";
import { connect, deployment } from "../support/socket.ts";
import { button, link, say, sees, useBrowser } from "../workbench/browser.ts";
import { post, reply } from "./front-ends-support.ts";

/** `certificate` is a folder with cert.pem and key.pem. */
function startNginx(port, prefix, upstream, certificate) {
  const tls = ` ssl; ssl_certificate ${certificate}/cert.pem; ssl_certificate_key ${certificate}/key.pem`;
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path ${kind};`,
  );
  // It does not pass Host on, which `--public-url` makes up for.
  const folder = scratch({
    "nginx.conf": `daemon off; master_process off; pid nginx.pid; events {}
      http { access_log off; ${paths.join(" ")}
        server { listen 127.0.0.1:${port}${certificate ? tls : ""};
          location / { return 404; }
          location ${prefix} {
            proxy_pass ${upstream};
            proxy_http_version 1.1;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection $http_connection;
          } } }`,
  });
  return Bun.spawn([findProgram("nginx"), "-p", folder, "-e", "stderr", "-c", join(folder, "nginx.conf")]);
}

// `/agents/` also begins some of the server's own paths.
for (const [title, prefix, slash] of [
  ["passes /team/ on", "/team/", ""],
  ["strips /team/", "/team/", "/"],
  ["passes /agents/ on", "/agents/", ""],
  ["strips /agents/", "/agents/", "/"],
]) {
  describeWith("nginx", `behind a proxy that ${title}`, () => {
    const setup = deployment(reply);
    let base = null;
    let server = null;
    let nginx = null;
    beforeAll(async () => {
      const port = freePort();
      base = `http://127.0.0.1:${port}${prefix}`;
      server = await setup.start(["--public-url", base.slice(0, -1)]);
      nginx = startNginx(port, prefix, server.url + slash);
      await until(async () => (await fetch(`${base}healthz`).catch(() => {}))?.ok);
    });
    afterAll(() => Promise.all([nginx.kill(), nginx.exited, server.stop("SIGKILL"), setup.model.stop()]));

    test("the socket, /v1 and the A2A cards work", async () => {
      const { token } = server;
      const client = await connect({ url: base, token }, { path: "" });
      expect((await client.say(await client.create(), "say Hi")).payload.content).toBe("Hi");
      const headers = { authorization: `Bearer ${token}` };
      expect((await fetch(`${base}v1/models`, { headers })).status).toBe(200);
      for (const below of [base, `${base}agents/test-agent/`]) {
        const { url } = await (await fetch(`${below}.well-known/agent-card.json`, { headers })).json();
        expect(url).toBe(`${below}a2a`);
        const request = { jsonrpc: "2.0", id: 1, method: "ListTasks", params: {} };
        expect(await (await post(url, token, request)).json()).toHaveProperty("result");
      }
    });

    if (prefix === "/team/") {
      describeWith("chromium", "the chat page", () => {
        const open = useBrowser();
        test("loads and talks", async () => {
          const page = await open(`${base}#token=${server.token}`);
          await say(page, "Hello");
          await sees(page.getByRole("log"), "You said: Hello");
        });
      });
    }
  });
}

describeWith("nginx", "behind TLS and a prefix", () => {
  describeWith("chromium", "the chat page", () => {
    const open = useBrowser();
    test("talks, moves files both ways, loads its colours, and comes back after a reload", async () => {
      const cwd = scratch();
      const request =
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ab -keyout key.pem -out cert.pem";
      await Bun.$`openssl ${request.split(" ")} -addext subjectAltName=IP:127.0.0.1`.cwd(cwd).quiet();
      const port = freePort();
      const base = `https://127.0.0.1:${port}/team/`;
      const sendBack = ({ last }) => ({
        calls: [{ tool: "send_file", args: { path: /uploads\/\w+\/a\.txt/.exec(last.text)[0] } }],
      });
      const setup = deployment([sendBack, "```js\nconst done = true;\n```"]);
      const server = await setup.start(["--public-url", base, "--approval", "autopilot"]);
      await using nginx = startNginx(port, "/team/", server.url, cwd);
      const tls = { ca: await Bun.file(join(cwd, "cert.pem")).text() };
      await until(async () => nginx.exitCode ?? (await fetch(`${base}healthz`, { tls }).catch(() => {}))?.ok);

      const page = await open(`${base}#token=${server.token}`, { ignoreHTTPSErrors: true });
      await page
        .locator("[type=file]")
        .setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("Round trip") });
      await say(page, "Send it back");
      await sees(page.getByRole("log"), "tokens in");
      await page.reload();
      await sees(page.locator(".hljs-keyword"), "const");
      const [download] = await Promise.all([
        page.waitForEvent("download"),
        link(page, "Download a.txt").last().click(),
      ]);
      expect(download.url()).toMatch(/\/team\/sessions\/.*\?id=/);
      expect(await Bun.file(await download.path()).text()).toBe("Round trip");
      await button(page, "New chat").click();
      expect(page.url()).toBe(base);
      await page.close();
      await Promise.all([server.stop("SIGKILL"), setup.model.stop()]);
    });
  });
});

test("the public name is an accepted Host, and the prefix gets its slash", async () => {
  const setup = deployment(reply);
  const server = await setup.start(["--public-url", "https://agents.test/team/"]);
  const get = (path, host) => fetch(server.url + path, { headers: { host }, redirect: "manual" });
  expect((await get("/team", "agents.test")).headers.get("location")).toBe("/team/");
  expect((await get("/team/", "other.test")).status).toBe(403);
  await Promise.all([server.stop("SIGKILL"), setup.model.stop()]);
});

test.each([
  [["--public-url", "agents.test"], "--public-url takes"],
  [["--public-url", "https://agents.test/?a"], "--public-url takes"],
  [["--public-url", "https://agents.test/", "--no-auth"], "--no-auth is only"],
])("%p is refused", async (flags, message) => {
  const { code, stderr } = await runAb(["serve", "--bundle", makeBundle(), "--port", "0", ...flags]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});
