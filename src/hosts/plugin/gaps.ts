// What of a bundle has no effect in a plugin, or another effect than in `ab`. None of it is dropped in silence.
import type { ResolvedBundle } from "../../bundle/types.ts";
import type { HookName } from "../../wire/hooks.ts";
import { claudeTools } from "../claude/subagents.ts";
import type { PluginTarget } from "../hosts.ts";
import type { PluginFile } from "./plugin.ts";

/** A sentence, if the gap concerns this bundle. */
type Gap = (bundle: ResolvedBundle, plugin: PluginFile) => string | false;

const hasHook = ({ hooks }: PluginFile, name: HookName): boolean => hooks.some(({ event }) => event === name);

const limits = ({ approval, withheld }: PluginFile): string[] => [
  ...approval.deny,
  ...approval.ask,
  ...withheld,
];

const policy: Gap = (_, { approval, target, attachment }) => {
  if (attachment) return false;
  const subject = `The ${approval.policy} policy ${approval.allow.length > 0 ? "and its allow rules do" : "does"}`;
  const remedy = target === "portable" ? "" : ` \`ab agent --host ${target}\` applies the whole policy.`;
  return `${subject} not apply: the host's own settings decide when to ask.${remedy}`;
};

const sandbox: Gap = ({ policies: { sandbox } }, { target, attachment }) => {
  const keys = ["ttl", "maxRunMs", "maxFileBytes", "maxProcessCount", "network"] as const;
  const takesNetwork = target === "codex" && attachment;
  const lost = keys.filter((key) => sandbox[key] && !(key === "network" && takesNetwork));
  return lost.length > 0 && `The host runs commands its own way, without sandbox.json's ${lost.join(", ")}.`;
};

const models: Gap = ({ manifest, subagents }) =>
  Boolean(manifest.defaultModel || subagents.some(({ model }) => model)) &&
  "The models that the bundle names are not used: the host chooses its own.";

const subagents: Gap = (bundle) =>
  bundle.subagents.length > 0 && "Subagents are left out: this kind of plugin cannot define them.";

const GAPS: Record<PluginTarget, Gap[]> = {
  claude: [
    (bundle, plugin) => {
      const patterns = bundle.subagents.flatMap(({ tools = [] }) => tools);
      const lost = patterns.filter((pattern) => claudeTools(pattern, bundle, plugin).length === 0);
      return lost.length > 0 && `Subagents go without what Claude Code has no name for: ${lost.join(", ")}`;
    },
    (_, plugin) =>
      hasHook(plugin, "tool/after") &&
      "Claude Code shows the output of a call that failed even if tool/after denies it.",
  ],
  codex: [
    subagents,
    (_, { approval, attachment }) =>
      approval.ask.length > 0 &&
      !attachment &&
      `A plugin cannot make Codex ask, so these ask rules deny: ${approval.ask.join(", ")}`,
    (_, plugin) =>
      (hasHook(plugin, "tool/before") || limits(plugin).length > 0) &&
      !plugin.attachment &&
      "No guard sees Codex's web search, or what it types into a program that is already running.",
    (_, plugin) =>
      limits(plugin).some((rule) => /^(read|grep|glob)\b/i.test(rule)) &&
      "Codex reads files through its shell, which rules for read, grep and glob do not reach.",
    (_, { withheld }) =>
      withheld.includes("bash") &&
      'The manifest leaves out "bash", without which Codex can read no file or skill.',
  ],
  portable: [
    subagents,
    ({ systemPrompt, memorySeed }) =>
      (systemPrompt !== "" || memorySeed.length > 0) &&
      "AGENTS.md and memories come as an MCP server's instructions, which a client may shorten or ignore.",
    ({ hooks }) =>
      hooks.length > 0 &&
      "tool/before and tool/after see only this plugin's MCP tools. Other hooks never run.",
    (_, plugin) =>
      limits(plugin).length > 0 &&
      "Rules and the manifest's tools reach only this plugin's MCP tools, and ask rules deny.",
  ],
};

export function gapsOf(bundle: ResolvedBundle, plugin: PluginFile): string[] {
  return [policy, sandbox, models, ...GAPS[plugin.target]].flatMap((gap) => gap(bundle, plugin) || []);
}
