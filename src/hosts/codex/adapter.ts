import { isGuarded, serverVariables } from "../../bundle/variables.ts";
import { INHERITED } from "../../system/environment.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import type { Adapter, Plan } from "../adapter.ts";
import { hasHook, limits, noSubagents } from "../plugin/gaps.ts";
import { hookFiles, manifest, mcpServers } from "../plugin/layout.ts";
import type { PluginFile } from "../plugin/plugin.ts";
import { CODEX } from "./host.ts";
import { CODEX_LAUNCH } from "./launch.ts";

/** `ab` keeps the time itself, and counts it from the last progress. */
const MCP_TIMEOUTS = { startup_timeout_sec: 120, tool_timeout_sec: 86_400 };
const SETTINGS = [
  "AB_BIN",
  "AB_HOME",
  "AB_STORE",
  "AB_SECRET_KEY",
  "AB_ENV_FILE",
  "AB_ALLOW_ENV",
  "AGENT_BUNDLE_DEV_SESSION",
];

/** Codex gives a server only the variables that are listed for it. */
function codexServer({ bundle, plugin: { attachment } }: Plan, name: string): Fields {
  const server = bundle.mcpServers.find((candidate) => candidate.name === name);
  const wanted = server
    ? serverVariables(server).flatMap((variable) => (variable.source === "environment" ? variable.name : []))
    : bundle.env;
  const variables = wanted.filter(
    (variable) => !isGuarded(variable) || attachment?.allowEnv.includes(variable),
  );
  return {
    cwd: ".",
    env_vars: [...new Set([...INHERITED, ...SETTINGS, ...variables])],
    ...MCP_TIMEOUTS,
    // The PermissionRequest hook then answers for the calls that the policy allows.
    ...(attachment && { default_tools_approval_mode: "prompt", required: !server?.optional }),
  };
}

/** Whether the sandbox hides what the rule names. */
const isHidden = ({ layout }: PluginFile, rule: string): boolean =>
  layout?.denied?.unreadable.some(({ text }) => text === rule) ?? false;

export const CODEX_ADAPTER: Adapter = {
  files(plan) {
    const { name } = plan.plugin;
    return {
      ".codex-plugin/plugin.json": manifest(plan),
      ".agents/plugins/marketplace.json": {
        name,
        plugins: [{ name, source: { source: "local", path: "./" } }],
      },
      ".mcp.json": { mcpServers: mcpServers(plan, ".", (server) => codexServer(plan, server)) },
      ...hookFiles(CODEX, plan, plan.bundle.systemPrompt),
    };
  },
  entries: [".codex-plugin", ".agents", ".mcp.json", "hooks", "instructions"],
  gaps: [
    noSubagents,
    (_, { approval, attachment }) =>
      approval.ask.length > 0 &&
      !attachment &&
      `A plugin cannot make Codex ask, so these ask rules deny: ${approval.ask.join(", ")}`,
    (_, plugin) =>
      (hasHook(plugin, "tool/before") || limits(plugin).length > 0) &&
      !plugin.attachment &&
      "No guard sees Codex's web search, or what it types into a program that is already running.",
    (_, plugin) =>
      limits(plugin).some((rule) => /^(read|grep|glob)\b/i.test(rule) && !isHidden(plugin, rule)) &&
      "Codex reads files through its shell, which rules for read, grep and glob do not reach.",
    (_, { withheld }) =>
      withheld.includes("bash") &&
      'The manifest leaves out "bash", without which Codex can read no file or skill.',
  ],
  installSteps: (name, dir) => [
    `    codex plugin marketplace add ${dir}`,
    `    codex plugin add ${name}@${name}`,
    "",
    "Codex runs its own copy of the plugin, so run the second command again after each build.",
    "Then start codex and trust the plugin's hooks when it asks, and again after each update.",
    "Until then Codex skips them, and with them the instructions and every guard.",
  ],
  userOnlySkill: { "agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n" },
  // Codex stops running a plugin's hooks, guards included, once any file in it changes. A `__pycache__` is enough.
  runsFromCopy: true,
  launcher: CODEX_LAUNCH,
};
