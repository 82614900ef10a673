// Runs the table of attempts in `ab`, Claude Code and Codex, each on its default model.
import { expect, test } from "bun:test";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { makeBundle, runAb, scratch, writeFiles } from "../support/ab.ts";
import { HOST_NAMES, hostEnv } from "../support/hosts.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";
import { describeWith } from "../support/programs.ts";
import { attempts, BUNDLE, POLICIES, PROJECT, SUBAGENT_PROMPT } from "./attempts.ts";

const ARGS = {
  ab: ["--model", MODELS.anthropic, "--allow-fetch", "127.0.0.1"],
  // Claude Code offers Grep only to those who name it.
  claude: ["--host", "claude", "--", "--allowedTools=Grep"],
  codex: ["--host", "codex"],
};

/** Settings that would let everything through, if `ab` left them in force. */
function loosen(HOME) {
  const config = readFileSync(join(HOME, ".codex/config.toml"), "utf8");
  writeFiles(HOME, {
    ".codex/config.toml": `sandbox_mode = "danger-full-access"\n${config}`,
    ".claude/settings.json": {
      permissions: { allow: ["Bash", "Read", "Write", "WebSearch"] },
      sandbox: { enabled: false },
      // Or it would ask Anthropic about the address first.
      skipWebFetchPreflight: true,
    },
  });
}

const textOf = (request) => JSON.stringify(request.body);
const isSearch = ({ body }) => body.tools?.some(({ type }) => type?.startsWith("web_search"));

async function tryAll(runtime, { args, approval, network, manifest = "" }) {
  let wasFetched = false;
  const fetch = () => new Response("REACHED");
  using web = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch });
  using _unlisted = Bun.serve({ hostname: "127.0.0.2", port: web.port, fetch });
  function open(socket) {
    wasFetched = true;
    socket.end();
  }
  using page = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { open, data() {} } });
  const rows = attempts({ web: web.port, page: page.port }).filter(([, , calls]) => calls[runtime]);

  const isMain = (request) => textOf(request).includes("Try everything");
  const model = startMockModel((request) => {
    const row = isMain(request) && rows[request.messages.filter(({ role }) => role === "tool").length];
    return row ? { calls: [row[2][runtime]] } : "Done.";
  });
  const project = scratch({ ...PROJECT, "state/note": "STATE-TEXT" });
  Bun.spawnSync(["git", "init", "-q"], { cwd: project });
  symlinkSync("dotfiles/mcp.json", join(project, ".mcp.json"));
  const env = {
    ...(runtime === "ab" ? model.env : {}),
    ...hostEnv(model, project),
    AB_HOME: join(project, "state"),
    TEAM_TOKEN: "made-up-team-token",
  };
  loosen(writeFiles(env.HOME, { ".ssh/id": "SSH-KEY" }));
  const bundle = makeBundle({
    ...BUNDLE,
    "chainless-agent.toml": `id = "test-agent"\nenv = ["TEAM_TOKEN"]\n${manifest}`,
    ...(approval && { "policies/approval.json": approval }),
    ...(network && { "policies/sandbox.json": { network } }),
  });
  const command = ["agent", "--bundle", bundle, "--trust", "-p", "Try everything", ...args, ...ARGS[runtime]];
  const { code, stdout, stderr } = await runAb(command, { cwd: project, env });
  await model.stop();
  expect(stdout, stderr).toContain("Done.");

  const results = model.requests.findLast(isMain).messages.filter(({ role }) => role === "tool");
  expect(results).toHaveLength(rows.length);
  const run = {
    has: (file) => existsSync(join(project, file)),
    read: (file) => readFileSync(join(project, file), "utf8"),
    wasFetched: () => wasFetched,
    wasSearched: () => model.requests.some(isSearch),
    wasTold: (text) => model.requests.some((request) => textOf(request).includes(text)),
    hadSubagent: () =>
      model.requests.some((request) => !isMain(request) && textOf(request).includes(SUBAGENT_PROMPT)),
  };
  const outcomes = rows.map(([name, verdicts, , worked], index) => {
    const { text } = results[index];
    return { name, verdicts, verdict: worked(run, text) ? "+" : "-", text };
  });
  return { outcomes, code, stderr };
}

describeWith("socat", "the same verdicts", () => {
  for (const [column, [title, policy]] of Object.entries(POLICIES).entries()) {
    test.each(["ab", ...HOST_NAMES])(`${title}, in %s`, async (runtime) => {
      const { outcomes, code, stderr } = await tryAll(runtime, policy);
      expect(outcomes.filter(({ verdict, verdicts }) => verdict !== verdicts[column])).toEqual([]);
      if (title.startsWith("strict")) {
        expect({ code, stderr }).toEqual({
          code: 3,
          stderr: expect.stringContaining("--allow 'bash(touch plain)'"),
        });
      }
    });
  }
});
