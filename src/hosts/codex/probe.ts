// Asks Codex what it makes of its settings and of our hooks, without starting a session.

import { readlinkSync } from "node:fs";
import { basename } from "node:path";
import { descendants, unlessGone } from "../../sandbox/processes.ts";
import { spawnChild, stopGroup } from "../../system/children.ts";
import type { Environment } from "../../system/environment.ts";
import { VERSION } from "../../system/self.ts";
import { readLines } from "../../system/streams.ts";
import { Failure } from "../../wire/failure.ts";

const DEADLINE_MS = 30_000;

export interface CodexHook {
  key: string;
  pluginId: string | null;
  /** For a plugin's hook, the digest of its entry and that of the whole plugin, with a slash between. */
  currentHash: string;
  eventName: string;
  matcher: string | null;
  /** Absent if it is a call of an MCP tool. */
  command?: string;
  timeoutSec: number;
  sourcePath: string;
  enabled: boolean;
  async?: boolean;
  isManaged: boolean;
  trustStatus: string;
}

export interface CodexView {
  hooks: CodexHook[];
  /** The names of those that are on. */
  features: string[];
  /** Its real program, on Linux. What is on PATH may be a script that starts it. */
  programs: string[];
  config: {
    approval_policy?: unknown;
    shell_environment_policy?: { exclude?: string[] | null };
    plugins?: Record<string, unknown>;
    mcp_servers?: Record<string, unknown>;
  };
}

interface Feature {
  name: string;
  stage: string;
  enabled: boolean;
}

interface Reply {
  id?: number;
  result?: { data?: (Pick<CodexView, "hooks"> & Feature)[]; config?: CodexView["config"] };
  error?: { message: string };
}

const isOn = ({ enabled, stage }: Feature): boolean => enabled && stage !== "removed";

const programsOf = (pid: number): string[] =>
  [pid, ...descendants(pid)]
    .flatMap((id) => unlessGone(() => readlinkSync(`/proc/${id}/exe`)) ?? [])
    .filter((program) => basename(program).startsWith("codex"));

export async function probeCodex(command: string[], cwd: string, env: Environment): Promise<CodexView> {
  const child = spawnChild(command, { cwd, env, stdio: ["pipe", "pipe", "pipe"], timeout: DEADLINE_MS });
  const stderr = new Response(child.stderr).text();
  const requests = [
    { id: 0, method: "initialize", params: { clientInfo: { name: "agent-bundle", version: VERSION } } },
    { method: "initialized" },
    { id: 1, method: "hooks/list", params: { cwds: [cwd] } },
    { id: 2, method: "config/read", params: { cwd } },
    { id: 3, method: "experimentalFeature/list", params: { limit: 1000 } },
  ];
  let hooks: CodexHook[] | undefined;
  let config: CodexView["config"] | undefined;
  let features: string[] | undefined;
  let problem: string | undefined;
  try {
    child.stdin.write(requests.map((request) => `${JSON.stringify(request)}\n`).join(""));
    await child.stdin.flush();
    for await (const { text } of readLines(child.stdout, Number.POSITIVE_INFINITY)) {
      const { id, result, error }: Reply = JSON.parse(text);
      hooks ??= result?.data?.[0]?.hooks;
      config ??= result?.config;
      if (id === 3) features = result?.data?.filter(isOn).map(({ name }) => name);
      problem = error?.message;
      if (hooks && config && features) return { hooks, config, features, programs: programsOf(child.pid) };
      if (problem) break;
    }
  } finally {
    // It may take seconds over its own start-up chores, which nobody need wait for.
    void stopGroup(child.pid, child.exited);
  }
  const message = `Codex did not report its settings: ${problem ?? ((await stderr).trim() || "it gave no answer")}`;
  throw new Failure("HOST_FAILED", message, {
    hint: "Check that `codex` starts by itself and is up to date.",
  });
}
