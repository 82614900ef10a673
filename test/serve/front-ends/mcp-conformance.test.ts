// The official suite's server scenarios that apply. The others call tools and resources that only its own
// reference server has, or need logging or completions, which /mcp does not declare.
import { afterAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { scratch, spawnAb } from "../../support/ab.ts";
import { PROGRAMS_BIN } from "../../support/programs.ts";
import { deployment } from "../../support/socket.ts";

const BOTH = [
  "tools-list",
  "prompts-list",
  "prompts-get-simple",
  "server-sse-multiple-streams",
  "dns-rebinding-protection",
];

const SCENARIOS = {
  "2025-11-25": [...BOTH, "server-initialize", "server-session-lifecycle", "ping"],
  "2026-07-28": [...BOTH, "server-stateless", "caching", "http-header-validation"],
};

/** Checks within those scenarios that do not apply, for the same reasons. */
const INAPPLICABLE =
  /^Not testable: server does not list the diagnostic tool|^resources\/\S+ returned JSON-RPC error -32601/;

const skill =
  "---\nname: test_simple_prompt\ndescription: The prompt that the suite asks for.\n---\nSay hello.\n";
// The suite cannot send a token.
const setup = deployment("Hi", { args: ["--no-auth"], files: { "skills/simple/SKILL.md": skill } });
const server = await setup.start();
afterAll(() => Promise.all([server.stop(), setup.model.stop()]));

const cases = Object.entries(SCENARIOS).flatMap(([version, names]) => names.map((name) => [version, name]));

test.each(cases)("%s %s", async (version, scenario) => {
  const cwd = scratch();
  const args = [
    "server",
    "--url",
    `${server.url}/mcp`,
    "--scenario",
    scenario,
    "--spec-version",
    version,
    "-o",
    cwd,
  ];
  // It needs a newer Node than the tests can count on.
  await spawnAb([join(PROGRAMS_BIN, "conformance"), ...args], {
    binary: process.execPath,
    cwd,
    stdout: "ignore",
  }).exited;
  const [file] = new Bun.Glob("**/checks.json").scanSync({ cwd, absolute: true });
  const checks = JSON.parse(readFileSync(file, "utf8"));
  const faults = checks.filter(
    ({ status, errorMessage }) => status === "FAILURE" && !INAPPLICABLE.test(errorMessage),
  );
  expect(faults).toEqual([]);
  expect(checks.map(({ status }) => status)).toContain("SUCCESS");
});
