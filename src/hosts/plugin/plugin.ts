// A plugin as `ab` finds it when the host calls: what was worked out at build time, so that no hook has to load the bundle.
import { cpSync, existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { createPolicy, type OperatorPolicy, type Policy } from "../../agent/pipeline/policy.ts";
import { matchesTool, parseRule, type Rule } from "../../bundle/rules.ts";
import type { ApprovalPolicy, CommandHook, HookFile, Mode } from "../../bundle/types.ts";
import type { Layout } from "../../sandbox/types.ts";
import { makePrivateFolder } from "../../system/private-files.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import type { PluginTarget } from "../hosts.ts";

export const PLUGIN_FILE = "agent-bundle.json";
export const DEV_MARKER = ".agent-bundle-dev.json";
export const LAUNCHER = "launch.sh";

/** The server that offers a bundle's own tools and memory. */
export const OWN_SERVER = "bundle";

/** What the operator chose, in a plugin that `ab` made for a host that it starts itself. */
export interface Attachment {
  project: string;
  operator: OperatorPolicy;
  /** `AB_HOME`. */
  home: string;
  store?: string;
  envFile?: string;
  allowEnv: string[];
  /** The hosts that the operator adds to the bundle's list. */
  allowNet?: string[];
  /** More of the operator's files to keep from the model. */
  hide?: string[];
  /** Where MCP servers run, if the bundle is read from a copy of that folder. */
  sourceRoot?: string;
  /** In a headless run: where what went wrong is noted. */
  setbacksFile?: string;
}

export interface Confinement {
  /** The whole network, or the hosts that commands may reach. */
  network: true | string[];
  /** The variables that the bundle's code and servers get, and commands do not. */
  variables: string[];
}

export interface PluginFile {
  version: 1;
  target: PluginTarget;
  name: string;
  /** What stored data belongs to. */
  key: string;
  mode: Mode;
  /** The bundle's folder, from the plugin's. */
  root: string;
  /** Set when the bundle must run from a copy, which this names. */
  digest?: string;
  hooks: HookFile[];
  commandHooks?: CommandHook[];
  /** The name of the Claude Code plugin that the bundle is. */
  plugin?: string;
  /** The names of the variables that hooks get. */
  env?: string[];
  approval: ApprovalPolicy;
  /** The built-in tools that the manifest leaves out. */
  withheld: string[];
  /** From the host's name for each server to the bundle's. */
  servers: Record<string, string>;
  attachment?: Attachment;
  /** With an attachment: what is hidden and protected in its project. */
  layout?: Layout;
  /** With an attachment: what the host's sandbox is to keep commands from. */
  confinement?: Confinement;
}

export interface Plugin extends PluginFile {
  dir: string;
}

export function readPlugin(dir: string): Plugin {
  const path = join(dir, PLUGIN_FILE);
  let file: PluginFile;
  try {
    file = JSON.parse(readFileSync(path, "utf8"));
  } catch (cause) {
    const hint = "Build the plugin again with `ab build`.";
    throw new Failure("PLUGIN_INVALID", `${path} cannot be read: ${describeError(cause)}`, { hint, cause });
  }
  if (file.version !== 1) {
    throw new Failure("PLUGIN_INVALID", `${path} is from a newer ab`, { hint: "Update ab." });
  }
  return { ...file, dir: resolve(dir) };
}

/** A plain install applies deny and ask rules, and leaves the rest to the host's settings. */
const RULES_ONLY: OperatorPolicy = { approval: "autopilot", maxApproval: "autopilot", allow: [] };

export const policyOf = ({ approval, attachment }: PluginFile): Policy =>
  createPolicy(approval, attachment?.operator ?? RULES_ONLY);

/** The deny and ask rules. */
export const stopRules = ({ approval }: PluginFile): Rule[] =>
  [...approval.deny, ...approval.ask].map(parseRule).filter((rule) => "tool" in rule);

export const ruleFor = (plugin: PluginFile, tools: string[]): Rule | undefined =>
  stopRules(plugin).find((rule) => tools.some((tool) => matchesTool(rule.tool, tool)));

/** The folder that the bundle's code and servers run in: its own, or a copy if the host needs that. */
export function bundleRoot(plugin: Plugin, home: string): string {
  const shipped = resolve(plugin.dir, plugin.root);
  if (!plugin.digest) return shipped;
  const copy = join(home, "hosts", "bundles", plugin.digest);
  if (existsSync(copy)) return copy;
  const draft = `${copy}.${process.pid}`;
  makePrivateFolder(dirname(copy));
  try {
    cpSync(shipped, draft, { recursive: true, verbatimSymlinks: true });
    renameSync(draft, copy);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    // The host starts several of us at once.
    if (!existsSync(copy)) throw error;
  }
  return copy;
}

/** The name under which the host knows one of the plugin's servers. */
export const serverKey = ({ servers }: Pick<Plugin, "servers">, server: string): string =>
  Object.keys(servers).find((key) => servers[key] === server) ?? server;
