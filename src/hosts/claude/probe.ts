// Asks Claude Code for its administrator's settings, which come from files, the system or a server, and beat ours.
import { outputOf, spawnChild } from "../../system/children.ts";
import type { Environment } from "../../system/environment.ts";
import { Failure } from "../../wire/failure.ts";
import type { Settings } from "./settings.ts";

const DEADLINE_MS = 30_000;

const REQUEST = { type: "control_request", request_id: "ab", request: { subtype: "get_settings" } };

/** No prompt is sent, and none of the user's hooks or servers start. */
const ARGS = [
  "--print",
  "--input-format",
  "stream-json",
  "--output-format",
  "stream-json",
  "--verbose",
  "--safe-mode",
  "--strict-mcp-config",
  "--no-session-persistence",
];

interface Message {
  response?: { response?: { sources?: { source: string; settings: Settings }[] } };
}

/** `cwd` must not be the project: in print mode Claude Code takes a folder's settings without asking. */
export async function managedSettings(executable: string, cwd: string, env: Environment): Promise<Settings> {
  const stdin = new Blob([`${JSON.stringify(REQUEST)}\n`]);
  const child = spawnChild([executable, ...ARGS], { cwd, env, stdin, stderr: "pipe", timeout: DEADLINE_MS });
  const { stdout, stderr } = await outputOf(child);
  const reply = stdout.split("\n").find((line) => line.includes('"control_response"'));
  const { response }: Message = JSON.parse(reply ?? "{}");
  const sources = response?.response?.sources;
  if (sources) return sources.find(({ source }) => source === "policySettings")?.settings ?? {};
  const message = `Claude Code did not report its settings: ${stderr.trim() || "it gave no answer"}`;
  throw new Failure("HOST_FAILED", message, {
    hint: "Check that `claude` starts by itself and is up to date.",
  });
}
