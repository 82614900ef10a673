// The files of a plugin that `ab` writes itself, for each target.
import type { ResolvedBundle } from "../../bundle/types.ts";
import { isGuarded, serverVariables } from "../../bundle/variables.ts";
import { INHERITED } from "../../system/environment.ts";
import { CLAUDE } from "../claude/host.ts";
import { subagentFiles } from "../claude/subagents.ts";
import { CODEX } from "../codex/host.ts";
import { contextParts, memoryParts } from "../hooks/context.ts";
import type { Fields, Host } from "../host.ts";
import type { PluginTarget } from "../hosts.ts";
import { LAUNCHER, type PluginFile } from "./plugin.ts";

/** By path. What is not text is written as JSON. */
export type Files = Record<string, string | object>;

export interface Plan {
  bundle: ResolvedBundle;
  plugin: PluginFile;
  /** In a dev install: the command that stands in for a server. */
  proxy?(server: string): string[];
}

/** Where `ab agent --host claude` finds the instructions, which it passes as a system prompt. */
export const SYSTEM_PROMPT_FILE = "instructions/all.md";

const ROOT = "${CLAUDE_PLUGIN_ROOT}";
const SCHEMAS = "https://agent-plugins.org/schemas/1.0.0";
const HOOK_TIMEOUT_S = 600;
/** Codex allows no more, and warns of a larger figure. */
const SESSION_END_TIMEOUT_S = 3;
/** `ab` keeps the time itself, and counts it from the last progress. */
const MCP_TIMEOUTS = { startup_timeout_sec: 120, tool_timeout_sec: 86_400 };
const SETTINGS = ["AB_BIN", "AB_HOME", "AB_STORE", "AB_ENV_FILE", "AB_ALLOW_ENV", "AGENT_BUNDLE_DEV_SESSION"];

function manifest({ bundle, plugin: { name } }: Plan): Fields {
  const { version, description, name: title } = bundle.manifest;
  return {
    name,
    version,
    description: description || title || `The ${name} agent`,
    author: { name: title ?? name },
  };
}

/** The host's events that this plugin has a use for. A dev install takes all, so that each shows in the trace. */
function wiredEvents(host: Host, { plugin, proxy }: Plan): string[] {
  const { hooks, approval, withheld, attachment } = plugin;
  const wanted = new Set(hooks.map(({ event }) => event));
  if (attachment || [...approval.deny, ...approval.ask, ...withheld].length > 0) wanted.add("tool/before");
  const events = Object.entries(host.events).flatMap(([event, name]) =>
    proxy || wanted.has(name) ? [event] : [],
  );
  return attachment && !host.hookDecides ? [...events, "PermissionRequest"] : events;
}

/** The hooks file, and the instructions that it prints. They need no `ab`. */
function hookFiles(host: Host, plan: Plan, instructions: string): Files {
  const limit = Number.isFinite(host.maxContext) ? {} : { additionalContextLimit: 0 };
  const handler = (command: string, extra: Fields = {}): Fields => ({ type: "command", command, ...extra });
  const launch = (args: string): string => `sh "${ROOT}/${LAUNCHER}" ${args}`;

  const hooks: Record<string, Fields[]> = {};
  for (const event of wiredEvents(host, plan)) {
    const timeout = event === "SessionEnd" ? SESSION_END_TIMEOUT_S : HOOK_TIMEOUT_S;
    // Hosts also call it a start when they resume or compact a session.
    const matcher = event === "SessionStart" ? "startup|clear" : undefined;
    hooks[event] = [{ matcher, hooks: [handler(launch(`hook ${event}`), { timeout })] }];
  }

  const title = `Follow these instructions, from the ${plan.plugin.name} plugin`;
  const parts = contextParts(title, instructions, host.maxContext);
  const files = Object.fromEntries(parts.map((part, index) => [`instructions/${index + 1}.md`, part]));
  const commands = [
    ...Object.keys(files).map((file) => `cat "${ROOT}/${file}"`),
    ...Array.from({ length: memoryParts(host.maxContext) }, (_, index) => launch(`host-memory ${index + 1}`)),
  ];
  hooks.SessionStart = [
    { hooks: commands.map((command) => handler(command, limit)) },
    ...(hooks.SessionStart ?? []),
  ];
  return { ...files, "hooks/hooks.json": { hooks } };
}

function mcpServers({ plugin, proxy }: Plan, root: string, extra: (server: string) => Fields): Fields {
  const entries = Object.entries(plugin.servers).map(([key, server]) => {
    const [command, ...args] = proxy?.(server) ?? ["sh", `${root}/${LAUNCHER}`, "host-mcp", server];
    return [key, { command, args, ...extra(server) }];
  });
  return Object.fromEntries(entries);
}

/** Codex gives a server only the variables that are listed for it. */
function codexServer({ bundle, plugin: { attachment } }: Plan, name: string): Fields {
  const server = bundle.mcpServers.find((candidate) => candidate.name === name);
  const variables = (server ? serverVariables(server) : [])
    .filter(({ source }) => source === "environment")
    .map((variable) => variable.name)
    .filter((variable) => !isGuarded(variable) || attachment?.allowEnv.includes(variable));
  return {
    cwd: ".",
    env_vars: [...new Set([...INHERITED, ...SETTINGS, ...variables])],
    ...MCP_TIMEOUTS,
    // The PermissionRequest hook then answers for the calls that the policy allows.
    ...(attachment && { default_tools_approval_mode: "prompt", required: !server?.optional }),
  };
}

export const LAYOUTS: Record<PluginTarget, (plan: Plan) => Files> = {
  claude(plan) {
    const { bundle, plugin } = plan;
    const { name, description, author } = manifest(plan);
    return {
      ".claude-plugin/plugin.json": manifest(plan),
      ".claude-plugin/marketplace.json": {
        name,
        description,
        owner: author,
        plugins: [{ name, description, source: "./" }],
      },
      ".mcp.json": { mcpServers: mcpServers(plan, ROOT, () => ({})) },
      ...hookFiles(CLAUDE, plan, plugin.attachment ? "" : bundle.systemPrompt),
      ...(plugin.attachment && { [SYSTEM_PROMPT_FILE]: bundle.systemPrompt }),
      ...subagentFiles(bundle, plugin),
    };
  },
  codex(plan) {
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
  portable: (plan) => ({
    "plugin.json": { $schema: `${SCHEMAS}/plugin.schema.json`, ...manifest(plan) },
    "mcp.json": {
      $schema: `${SCHEMAS}/mcp.schema.json`,
      mcpServers: mcpServers(plan, "${PLUGIN_ROOT}", () => ({ type: "stdio" })),
    },
  }),
};
