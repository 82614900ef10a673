import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { makeBundle, runAb, scratch } from "../support/ab.ts";
import { startMockModel } from "../support/mocks/mock-model.ts";

test("a proxy that only the --env-file names is used", async () => {
  // A plain HTTP proxy gets the whole request, so a model's mock can stand in for one.
  const [direct, proxy] = [startMockModel("Direct."), startMockModel("Proxied.")];
  const cwd = makeBundle({ keys: `HTTP_PROXY=${proxy.url}\nOLLAMA_HOST=${direct.url}\n` });
  const { stdout } = await runAb(["agent", "--model", "ollama/a", "--env-file", "keys", "-p", "hi"], { cwd });
  await Promise.all([direct.stop(), proxy.stop()]);
  expect(stdout).toBe("Proxied.\n");
});

test("~/ in config.toml is the home folder", async () => {
  const HOME = scratch({ ".ab/config.toml": 'store = "~/mine.db"' });
  await runAb(["memory", "add", "Tabs"], { cwd: makeBundle(), env: { HOME } });
  expect(existsSync(join(HOME, "mine.db"))).toBe(true);
});

test("an --env-file that is a folder, as a virtual environment named .env is, is named", async () => {
  const { stderr } = await runAb(["agent", "--env-file", ".env"], {
    cwd: makeBundle({ ".env/pyvenv.cfg": "" }),
  });
  expect(stderr).toContain(".env is a folder");
});

test("a certificate authority that only the --env-file names is trusted", async () => {
  const cwd = makeBundle({
    good: "NODE_EXTRA_CA_CERTS=cert.pem\n",
    bad: "NODE_EXTRA_CA_CERTS=none.pem\n",
    empty: "",
  });
  const request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test";
  await Bun.$`openssl ${request.split(" ")} -addext subjectAltName=IP:127.0.0.1`.cwd(cwd).quiet();
  using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls: { key: Bun.file(`${cwd}/key.pem`), cert: Bun.file(`${cwd}/cert.pem`) },
    fetch: () => Response.json({ message: { content: "Trusted." }, done: true }),
  });
  const run = (file) =>
    runAb(["agent", "--model", "ollama/a", "--base-url", server.url.origin, "--env-file", file, "-p", "hi"], {
      cwd,
    });
  expect((await run("good")).stdout).toBe("Trusted.\n");
  expect(await run("bad")).toMatchObject({ code: 2, stderr: expect.stringContaining("none.pem") });
  expect(await run("empty")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("NODE_EXTRA_CA_CERTS"),
  });
});
