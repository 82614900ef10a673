// What of a bundle has no effect in a plugin, or another effect than in `ab`. None of it is dropped in silence.
import type { ResolvedBundle } from "../../bundle/types.ts";
import type { HookName } from "../../wire/hooks.ts";
import { hostOf } from "../hosts.ts";
import type { PluginFile } from "./plugin.ts";

/** A sentence, if the gap concerns this bundle. */
export type Gap = (bundle: ResolvedBundle, plugin: PluginFile) => string | false;

export const hasHook = ({ hooks }: PluginFile, name: HookName): boolean =>
  hooks.some(({ event }) => event === name);

export const limits = ({ approval, withheld }: PluginFile): string[] => [
  ...approval.deny,
  ...approval.ask,
  ...withheld,
];

const policy: Gap = (_, { approval, target, attachment }) => {
  if (attachment) return false;
  const subject = `The ${approval.policy} policy ${approval.allow.length > 0 ? "and its allow rules do" : "does"}`;
  const remedy = hostOf(target) ? ` \`ab agent --host ${target}\` applies the whole policy.` : "";
  return `${subject} not apply: the host's own settings decide when to ask.${remedy}`;
};

const sandbox: Gap = ({ policies: { sandbox } }, { attachment }) => {
  const keys = [
    "ttl",
    "maxRunMs",
    "maxFileBytes",
    "maxProcessCount",
    "maxMemoryMb",
    "maxDiskMb",
    "network",
  ] as const;
  const lost = keys.filter((key) => sandbox[key] && !(key === "network" && attachment));
  return lost.length > 0 && `The host runs commands its own way, without sandbox.json's ${lost.join(", ")}.`;
};

/** An installed plugin guards every session of its host, which is more than its user may expect. */
const everySession: Gap = (_, { withheld, target, attachment }) =>
  !attachment &&
  withheld.length > 0 &&
  hostOf(target) !== undefined &&
  `While this plugin is enabled it denies, in every session and for other plugins too, what its manifest's tools leave out: ${withheld.join(", ")}`;

const otherHooks: Gap = (_, plugin) =>
  !plugin.attachment &&
  hostOf(plugin.target) !== undefined &&
  plugin.approval.deny.length + plugin.approval.ask.length > 0 &&
  "If another PreToolUse hook changes a call, the rules have seen only the original. `ab agent --host` checks it again.";

const hostedNetwork: Gap = ({ mode, policies }, { attachment }) =>
  Boolean(attachment) &&
  mode === "hosted" &&
  policies.sandbox.network === true &&
  "Commands reach only the hosts of --allow-net: the host's sandbox cannot be limited to public addresses.";

const triggers: Gap = (bundle) =>
  bundle.triggers.length > 0 && "Schedules and webhooks do not fire: only `ab serve` runs them.";

const models: Gap = ({ manifest, subagents }) =>
  Boolean(manifest.defaultModel || subagents.some(({ model }) => model)) &&
  "The models that the bundle names are not used: the host chooses its own.";

const settings: Gap = ({ manifest, subagents }) => {
  const keys = [
    "effort",
    "temperature",
    "maxOutputTokens",
    "fallbackModels",
    "limits",
    "outputSchema",
  ] as const;
  const lost = keys.filter(
    (key) => manifest[key] !== undefined || (key === "effort" && subagents.some(({ effort }) => effort)),
  );
  return lost.length > 0 && `The host runs the model its own way, without the bundle's ${lost.join(", ")}.`;
};

const commandHooks: Gap = ({ commandHooks }, { target }) => {
  const lost = commandHooks.map(({ event }) => event).filter((event) => !hostOf(target)?.events[event]);
  return lost.length > 0 && `The command hooks for these events never run: ${[...new Set(lost)].join(", ")}`;
};

const commands: Gap = ({ commands }, { target }) =>
  commands.length > 0 &&
  `Commands become skills that only the user starts, and ${hostOf(target)?.title ?? "the client"} fills in what it can of their placeholders.`;

export const COMMON_GAPS = [
  policy,
  sandbox,
  hostedNetwork,
  everySession,
  otherHooks,
  triggers,
  models,
  settings,
  commandHooks,
  commands,
];

export const noSubagents: Gap = (bundle) =>
  bundle.subagents.length > 0 && "Subagents are left out: this kind of plugin cannot define them.";
