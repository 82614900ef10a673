// Real npm, pip, git and curl in the compiled binary's sandbox, against servers on loopback.
import { beforeAll, expect, test } from "bun:test";
import { makeBundle, runAb } from "../../support/ab.ts";
import { MODELS, startMockModel } from "../../support/mocks/mock-model.ts";
import { describeWith } from "../../support/programs.ts";
import { HOST, makeRegistry, startCompanyProxy } from "./servers.ts";

let registry: ReturnType<typeof makeRegistry>;

/** Gives what the model was told about each command. */
async function run(commands, { network = false, flags = [], env } = {}) {
  const steps = commands.map((command) => ({ calls: [{ tool: "bash", args: { command } }] }));
  const model = startMockModel([...steps, "done"]);
  const args = ["agent", "-p", "go", "--model", MODELS.anthropic, "--approval", "autopilot", ...flags];
  const ended = await runAb(args, {
    cwd: makeBundle({ "policies/sandbox.json": { network }, "package.json": {} }),
    env: { ...model.env, NODE_EXTRA_CA_CERTS: registry.authority, ...env },
  });
  model.stop();
  const messages = model.requests.at(-1)?.messages ?? [];
  return { ...ended, results: messages.flatMap(({ role, text }) => (role === "tool" ? [text] : [])) };
}

const QUIET_NPM = "--no-audit --no-update-notifier --fetch-retries 0";
const QUIET_PIP = "--disable-pip-version-check --retries 0 -q";

const clients = ({ url }) => [
  `npm install ${QUIET_NPM} --registry ${url} greet >/dev/null && node node_modules/greet`,
  `python3 -m pip install ${QUIET_PIP} -i ${url}/simple -t lib greet && python3 lib/greet.py`,
  `git clone -q ${url}/repo /tmp/clone && cat /tmp/clone/README`,
  `curl -fsS ${url}/hello`,
];
const GREETINGS = ["npm", "pip", "git", "curl"].map((name) => expect.stringMatching(`from ${name}$`));

describeWith("python3", "programs behind the list of hosts", () => {
  beforeAll(() => {
    registry = makeRegistry();
  });

  test("they reach an allowed registry with no set-up, and trust the company's authority", async () => {
    using server = registry.start();
    const { results } = await run([...clients(server), 'cat "$SSL_CERT_FILE" | grep -c PRIVATE'], {
      flags: ["--allow-net", server.name],
    });
    expect(results).toEqual([...GREETINGS, "0\n[Exit status 1.]"]);
  });

  test("a registry on no list is refused by name, and the flag is named", async () => {
    const { results, stderr, code } = await run(clients({ url: "https://registry.invalid" }), {
      network: ["*.example.org"],
    });
    expect([results.length, code]).toEqual([4, 3]);
    for (const text of [...results, stderr]) {
      expect(text).toContain("refused registry.invalid:443: it is not on the list of hosts");
      expect(text).toContain("--allow-net registry.invalid:443");
    }
  });

  test("of two registries on the machine's localhost, only the allowed one is reached", async () => {
    using allowed = registry.start({ hostname: "127.0.0.1", secure: false });
    using other = registry.start({ hostname: "127.0.0.1", secure: false });
    const refused = clients(other).map((command) => command.replace("--retries 0", "--retries 1"));
    const { results } = await run([...refused, ...clients(allowed)], {
      flags: ["--allow-net", allowed.name],
    });
    const refusal = expect.stringContaining(`--allow-net ${other.name}`);
    expect(results).toEqual([...Array(4).fill(refusal), ...GREETINGS]);
    expect(other.requests).toEqual([]);
  });

  test.each([
    ["a list of hosts", { flags: ["--allow-net", HOST] }],
    ["the whole network", { network: true }],
  ])("with %s, they go through the company's proxy, whose password stays outside", async (_, options) => {
    using server = registry.start();
    using plain = registry.start({ secure: false });
    using proxy = await startCompanyProxy("canary@1");
    const address = `http://ann:canary%401@127.0.0.1:${proxy.port}`;
    const { results } = await run(
      [
        ...clients(server),
        `curl -sS ${plain.url}/hello`,
        `curl -sSi ${plain.url}/blocked; env; cat /proc/[0-9]*/{environ,cmdline} | tr '\\0' ' '`,
      ],
      {
        ...options,
        env: { HTTPS_PROXY: address, http_proxy: address, NO_PROXY: "127.0.0.1,localhost" },
      },
    );
    expect(results.slice(0, 5)).toEqual([...GREETINGS, "from curl"]);
    expect(new Set(proxy.seen)).toEqual(new Set([server.name, `${plain.url}/hello`, `${plain.url}/blocked`]));
    expect(results[5]).toStartWith("HTTP/1.1 403");
    for (const secret of ["canary", btoa("ann:canary@1")]) expect(results[5]).not.toContain(secret);
  });

  test("without a sandbox that password is withheld too, and its stand-in serves no stranger", async () => {
    using server = registry.start({ secure: false });
    using proxy = await startCompanyProxy("canary");
    const curl = `curl -sS -o /dev/null -w '%{http_code}' ${server.url}/hello`;
    const { results } = await run([curl, `${curl} -x \${http_proxy#*@}`, "env"], {
      flags: ["--no-sandbox"],
      env: {
        http_proxy: `ann:canary@127.0.0.1:${proxy.port}`,
        HTTPS_PROXY: `socks5://ann:canary@127.0.0.1:${proxy.port}`,
        NO_PROXY: "127.0.0.1",
      },
    });
    expect(results).toEqual(["200", "407", expect.not.stringContaining("canary")]);
  });

  test("a wrong password for that proxy is reported without it", async () => {
    using server = registry.start();
    using proxy = await startCompanyProxy("right");
    const { results, stderr } = await run([`curl -sS ${server.url}/hello`], {
      flags: ["--allow-net", HOST],
      env: { HTTPS_PROXY: `http://ann:canary@127.0.0.1:${proxy.port}` },
    });
    expect(results[0]).toContain("the operator's proxy answered with HTTP 407");
    expect(results[0] + stderr).not.toContain("canary");
    expect(server.requests).toEqual([]);
  });

  test.each([
    [["--allow-net", "https://example.com/"], '--allow-net: "https://example.com/" is not a host'],
    [["--publish", "70000"], "--publish must be a port"],
    [["--publish", "4000", "--allow-net", "localhost:4000"], "both name port 4000"],
  ])("%j is a usage error", async (flags, message) => {
    expect(await run([], { flags })).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});
