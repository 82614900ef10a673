// What running a bundle lets it do. `ab inspect` shows this, and the first run asks about it.

import { sha256 } from "../system/ids.ts";
import { hasWholeNetwork } from "./network.ts";
import { userCommands } from "./parts/commands.ts";
import { shownDestination, withoutSecrets } from "./secrets.ts";
import type { ChannelFile, CommandHook, Destination, McpServer, ResolvedBundle, Trigger } from "./types.ts";
import { serverVariables, variablesIn } from "./variables.ts";

export interface Capability {
  verb: "runs" | "reaches" | "reads" | "allows";
  /** For people, with written-in secrets masked. */
  text: string;
  /** Differs whenever the capability does, in its masked parts too. */
  digest: string;
}

export function footprint(bundle: ResolvedBundle): Capability[] {
  const { mcpServers, tools, hooks, policies, outwardLinks } = bundle;
  const { approval } = policies;
  const grants = [
    ...(approval.policy === "strict" ? [] : [`calls without asking, under the ${approval.policy} policy`]),
    ...(approval.readsFreely ? ["calls that only read without asking"] : []),
    ...approval.allow.map((rule) => `${rule} without asking`),
    ...userCommands(bundle).flatMap(({ name, allow }) =>
      allow ? `${allow.join(", ")} without asking, in /${name}` : [],
    ),
    ...networkGrants(bundle),
  ];
  return [
    ...mcpServers.map(serverCapability),
    ...tools.map(({ file }) => capability("runs", file)),
    ...hooks.map(({ file }) => capability("runs", file)),
    ...bundle.env.map((name) => capability("reads", `$${name} (tools and hooks)`)),
    ...bundle.commandHooks.map(hookCapability),
    ...mcpServers.flatMap(variableCapabilities),
    ...bundle.triggers.flatMap(triggerCapabilities),
    ...bundle.channels.flatMap(channelCapabilities),
    ...outwardLinks.map(({ file, target }) => capability("reads", `${target}, through the symlink ${file}`)),
    ...grants.map((grant) => capability("allows", grant)),
  ];
}

/** One for each host, so that only a new one is asked about. */
function networkGrants(bundle: ResolvedBundle): string[] {
  if (hasWholeNetwork(bundle)) return ["commands to use the network"];
  const hosts = bundle.policies.sandbox.network || [];
  return (hosts === true ? ["any public host"] : hosts).map((host) => `commands to reach ${host}`);
}

function capability(verb: Capability["verb"], text: string, identity = text): Capability {
  return { verb, text, digest: sha256(`${verb} ${identity}`) };
}

function hookCapability({ event, matcher, command, args = [] }: CommandHook): Capability {
  const line = [command, ...args.map(quote)].join(" ");
  return capability("runs", `${line} (${event} hook${matcher ? ` for ${quote(matcher)}` : ""})`);
}

function serverCapability(server: McpServer): Capability {
  const verb = server.transport === "stdio" ? "runs" : "reaches";
  return capability(verb, describeServer(withoutSecrets(server)), describeServer(server));
}

function describeServer(server: McpServer): string {
  const name = `(server ${quote(server.name)}${server.shared ? ", shared between users" : ""})`;
  if (server.transport !== "stdio") return `${quote(server.url)} ${name}`;
  const variables = Object.entries(server.env).map(([key, value]) => `${quote(key)}=${quote(value)}`);
  const words = [...variables, ...[server.command, ...server.args].map(quote)];
  return [...words, ...(server.cwd ? [`in ${quote(server.cwd)}`] : []), name].join(" ");
}

function variableCapabilities(server: McpServer): Capability[] {
  const variables = serverVariables(server).filter(({ source }) =>
    ["environment", "secret"].includes(source),
  );
  const names = new Set(variables.map(({ source, name, text }) => (source === "secret" ? text : `$${name}`)));
  return [...names].map((name) => capability("reads", `${name} (server ${quote(server.name)})`));
}

/** When it starts by itself, and with which tools. */
function describeTrigger(trigger: Trigger): string {
  const { tools } = trigger;
  const when =
    trigger.kind === "schedule"
      ? `at "${trigger.cron}" (${trigger.timezone})`
      : `on POST /webhooks/${trigger.name} (${trigger.verify})`;
  return `${when}, with ${tools ? tools.map(quote).join(", ") || "no tools" : "all tools"}`;
}

function triggerCapabilities(trigger: Trigger): Capability[] {
  const { file, deliver, approvers } = trigger;
  const texts = [
    trigger.kind === "webhook" ? trigger.secret : "",
    deliver && "url" in deliver ? deliver.url : "",
  ];
  const variables = new Set(texts.flatMap(variablesIn).map(({ name }) => name));
  const place = (to: Destination): string =>
    `${quote("url" in to ? to.url : `${to.channel}:${to.conversation}`)} (the answers of ${file})`;
  return [
    capability("runs", `${file} ${describeTrigger(trigger)}`),
    ...(deliver ? [capability("reaches", place(shownDestination(deliver)), place(deliver))] : []),
    ...[...variables].map((name) => capability("reads", `$${name} (${file})`)),
    ...approvers.map((id) => capability("allows", `${quote(id)} to approve the calls of ${file}`)),
  ];
}

function channelCapabilities({ file, platform, allow, settings }: ChannelFile): Capability[] {
  const { apiUrl = "" } = settings;
  const variables = new Set(
    Object.values(settings)
      .flatMap(variablesIn)
      .map(({ name }) => name),
  );
  return [
    capability("reaches", `${quote(withoutSecrets(apiUrl))} (${file})`, `${apiUrl} ${file}`),
    ...[...variables].map((name) => capability("reads", `$${name} (${file})`)),
    ...["members", ...allow].map((who) =>
      capability("allows", `${who} to use the agent in ${platform} (${file})`),
    ),
  ];
}

/** One word stays one word, on one line. */
const quote = (word: string): string => (/^[^\s"\p{C}]+$/u.test(word) ? word : JSON.stringify(word));
