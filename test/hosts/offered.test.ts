// Fails when a host offers its model a tool that its adapter has not classified.
import { expect, test } from "bun:test";
import { HOSTS } from "../../src/hosts/hosts.ts";
import { makeBundle, runAb } from "../support/ab.ts";
import { codexScript, HOST_NAMES } from "../support/hosts.ts";
import { hostBinary, stage } from "./support.ts";

function unclassified(host, names) {
  const { tools, kindred, harmless } = HOSTS[host];
  const known = [...Object.keys(tools), ...Object.keys(kindred), ...harmless];
  return names.filter((name) => !name.startsWith("mcp__") && !known.includes(name));
}

function agent(host, { project, env }, ...args) {
  const own = ["--bundle", makeBundle(), "--host", host, "--approval", "autopilot", "-p", "Hello"];
  return runAb(["agent", ...own, "--", ...args], { cwd: project, env });
}

test.each(HOST_NAMES)("%s is the version that its adapter names", async (host) => {
  expect((await runAb(["--version"], { binary: hostBinary(host) })).stdout).toContain(HOSTS[host].tested);
});

test("Claude Code's tools, with those that it defers", async () => {
  using run = stage(() => []);
  const { stdout } = await agent("claude", run, "--output-format", "stream-json", "--verbose");
  const events = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  // That list has Agent under its former name.
  const listed = events.find(({ subtype }) => subtype === "init").tools.filter((name) => name !== "Task");
  const sent = run.model.requests[0].tools
    .map(({ name }) => name)
    .filter((name) => name !== "DeferredToolPlaceholder");
  expect(listed).toContain("WebSearch");
  expect(unclassified("claude", [...listed, ...sent])).toEqual([]);
});

/** As a hook hears them: a namespace and a name in one word. */
function codexNames(tools = [], namespace = "") {
  return tools.flatMap(({ type, name = type, tools: inner }) =>
    inner ? codexNames(inner, name === "functions" ? "" : name) : namespace + name,
  );
}

test.each([[[]], [["-m", "gpt-5.6-luna"]]])("Codex's tools, with those of its scripts: %j", async (args) => {
  using run = stage(() => [codexScript("JSON.stringify(ALL_TOOLS.map(({ name }) => name))")]);
  await agent("codex", run, ...args);
  const { tools, input } = run.model.requests[0].body;
  const sent = codexNames([tools, ...input.map((item) => item.tools)].flat().filter(Boolean));
  const nested = JSON.parse(run.results()[0].split("\n").at(-1))
    .filter((name) => !name.startsWith("mcp__"))
    .map((name) => name.replace(/^goals__|__/, "").replace("exec_command", "Bash"));
  expect(nested).toContain("apply_patch");
  // No hook sees a search. It is offered only if `fetch` needs no approval.
  expect(
    unclassified(
      "codex",
      [...sent, ...nested].filter((name) => name !== "web_search"),
    ),
  ).toEqual([]);
});
