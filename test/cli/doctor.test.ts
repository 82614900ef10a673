import { expect, test } from "bun:test";
import { chmodSync, existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { AB, makeBundle, runAb, scratch } from "../support/ab.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";
import { describeWith, PROGRAMS_BIN } from "../support/programs.ts";

async function doctor(args = [], env = {}) {
  const run = await runAb(["doctor", "--json", ...args], { env: { PATH: scratch(), ...env } });
  const { ok, checks } = JSON.parse(run.stdout);
  return { ...run, ok, ...Object.fromEntries(checks.map((check) => [check.name, check])) };
}

test("a bare machine gets warnings with fixes, and nothing is made", async () => {
  const HOME = scratch();
  const found = await doctor([], { HOME });
  expect(found).toMatchObject({ code: 0, ok: true });
  for (const name of ["keys", "model", "sandbox", "claude", "codex", "path"]) {
    expect(found[name]).toMatchObject({ status: "warning", fix: expect.any(String) });
  }
  expect(existsSync(join(HOME, ".ab"))).toBe(false);
});

test("warns of a host that is newer than the one tested", async () => {
  const PATH = scratch({ claude: '#!/bin/sh\necho "99.0.0 (Claude Code)"\n' });
  const { claude } = await doctor([], { PATH });
  expect(claude).toMatchObject({ status: "warning", message: expect.stringContaining("is newer than 2.") });
});

test("finds the hosts, itself and a key, whose value it never shows", async () => {
  const bin = scratch();
  symlinkSync(AB, join(bin, "ab"));
  symlinkSync(Bun.which("node"), join(bin, "node"));
  const env = { PATH: `${bin}:${PROGRAMS_BIN}`, OPENAI_API_KEY: "made-up-secret" };
  const found = await doctor(["--model", "openai/gpt-5.5"], env);
  for (const name of ["keys", "model", "claude", "codex", "path"]) expect(found[name].status).toBe("ok");
  const { stdout } = await runAb(["doctor"], { env });
  expect(stdout).toContain("✓ keys     set: OPENAI_API_KEY");
  expect(stdout + found.stdout).not.toContain("made-up-secret");
});

test("tells another program called ab from itself", async () => {
  const { path, code } = await doctor([], { PATH: scratch({ ab: "#!/bin/sh\nexit 22\n" }) });
  expect(path.message).toContain("ApacheBench");
  expect(code).toBe(0);
});

test("fails for what is set up and broken", async () => {
  const AB_HOME = scratch({ "store.db": "not a database, but long enough to be read as one" });
  chmodSync(AB_HOME, 0o777);
  const bundle = makeBundle({ "policies/approval.json": "{" });
  const found = await doctor(["--bundle", bundle, "--model", "anthropic/claude-x"], { AB_HOME });
  expect(found).toMatchObject({ code: 1, ok: false });
  for (const name of ["bundle", "model", "home", "store"]) expect(found[name].status).toBe("error");
  expect(found.home.fix).toBe(`Run: chmod 700 ${AB_HOME}`);
  expect(found.model.fix).toContain("ANTHROPIC_API_KEY");
});

/** Answers each of the trials well, unless `faults` has another step for words in the last message. */
function student(faults = {}) {
  const answers = {
    France: "Paris",
    Oslo: { calls: [{ tool: "get_temperature", args: { city: "Oslo" } }] },
    Celsius: "It is 37 degrees.",
    colours: "Blue, yellow",
    Japan: '{"country": "Japan", "capital": "Tokyo"}',
    "run past": "Mill",
    "Where does": { text: "Town", usage: { input: 5000, cached: 4900 } },
    ...faults,
  };
  return startMockModel((request) => {
    const [, step] = Object.entries(answers).find(([words]) => request.last.text.includes(words));
    return typeof step === "function" ? step(request) : step;
  });
}

async function live(model, faults) {
  const mock = student(faults);
  const found = await doctor(["--live", "--model", model], mock.env).finally(mock.stop);
  return { ...found, mock };
}

test.each([MODELS.anthropic, "gemini-3.5-flash"])("--live passes %s if it does everything", async (model) => {
  const found = await live(model);
  for (const name of ["text", "tools", "image", "schema", "cache", "usage"]) {
    expect(found[name]).toMatchObject({ status: "ok" });
  }
  expect(found.usage.message).toMatch(/^7 calls, \d+ tokens in and \d+ out, for \$0\.0\d+$/);
  expect([found.code, found.mock.refusals]).toEqual([0, []]);
});

const blind = ({ last }) => (last.images > 0 ? { status: 400, error: "no image input" } : "Yellow, blue");

test.each([
  ["text", "error", "ended early", { France: { text: "Par", stop: "length" } }],
  ["text", "warning", '"Lyon"', { France: "Lyon" }],
  ["tools", "error", "called no tool", { Oslo: "It is cold." }],
  ["tools", "error", "does not fit", { Oslo: { calls: [{ tool: "get_temperature", args: {} }] } }],
  ["tools", "warning", "did not use its result", { Celsius: "It is cold." }],
  ["image", "warning", "takes no images", { colours: blind }],
  ["image", "warning", '"Red"', { colours: "Red" }],
  ["schema", "warning", "did not enforce", { Japan: '{"capital": "Tokyo"}' }],
  ["cache", "warning", "read 0 of", { "Where does": "Town" }],
  ["usage", "warning", "unknown price", {}],
])("--live finds in %s the %s %s", async (name, status, words, faults) => {
  const found = await live(MODELS.chat, faults);
  expect(found[name]).toMatchObject({ status, message: expect.stringContaining(words) });
  expect(found.code).toBe(status === "error" ? 1 : 0);
});

test("--live stops at a key that is refused, and needs a real model", async () => {
  const found = await live(MODELS.responses, { France: { status: 401 } });
  expect(found).toMatchObject({
    code: 1,
    text: { status: "error", fix: "Check the key in OPENAI_API_KEY." },
  });
  expect(found.mock.requests).toHaveLength(1);

  const folder = scratch({ "s.json": { version: 1, turns: [{ replies: [{ text: "Paris" }] }] } });
  for (const args of [[], ["--model", `script:${folder}/s.json`]]) {
    expect(await doctor(["--live", ...args])).toMatchObject({ code: 1, model: { status: "error" } });
  }
});

test("--live finds a context that is smaller than assumed", async () => {
  const error = "request (5012 tokens) exceeds the available context size (4096 tokens), try increasing it";
  const { cache } = await live(MODELS.chat, { "run past": { status: 400, error } });
  expect(cache).toMatchObject({ status: "error", fix: expect.stringContaining("--context-window") });
});

test("without --live no model is called", async () => {
  const mock = student();
  await doctor(["--model", MODELS.chat], mock.env).finally(mock.stop);
  expect(mock.requests).toEqual([]);
});

const bubblewrap = (version, status) =>
  `#!/bin/sh\n[ "$1" = --version ] && echo bubblewrap ${version} || exit ${status}\n`;

test("warns of a bubblewrap from before the fix of CVE-2026-87766", async () => {
  const sandboxWith = async (version) =>
    (await doctor([], { PATH: scratch({ bwrap: bubblewrap(version, 0) }) })).sandbox;
  expect(await sandboxWith("0.9.0")).toMatchObject({
    status: "warning",
    message: expect.stringContaining("CVE-2026-87766"),
  });
  expect((await sandboxWith("0.12.0")).status).toBe("ok");
});

describeWith("bwrap", "where AppArmor restricts user namespaces", () => {
  test("the commands that it prints write a profile and load it", async () => {
    const bin = scratch({
      bwrap: bubblewrap("0.9.0", 1),
      restricted: "1\n",
      sudo: '#!/bin/sh\necho "sudo $*"; [ "$1" = tee ] && /bin/cat; :',
    });
    const setting = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
    const ubuntu = [
      "--dev-bind",
      "/",
      "/",
      "--tmpfs",
      "/proc/sys/kernel",
      "--ro-bind",
      `${bin}/restricted`,
      setting,
    ];
    const { stdout } = await runAb([...ubuntu, AB, "doctor"], {
      binary: Bun.which("bwrap"),
      env: { PATH: bin },
    });
    expect(stdout).toContain("CVE-2026-87766");
    const [pasted] = stdout.match(/^ *printf.*apparmor_parser[^\n]*/ms);
    expect(Bun.spawnSync(["/bin/sh", "-c", pasted], { env: { PATH: bin } }).stdout.toString()).toBe(
      `sudo tee /etc/apparmor.d/bwrap\nabi <abi/4.0>,\nprofile bwrap ${bin}/bwrap flags=(unconfined) {\n  userns,\n}\n` +
        "sudo apparmor_parser -r /etc/apparmor.d/bwrap\n",
    );
  });
});
