// From an entry of mcp.json to what is really started or called.

import { join, resolve } from "node:path";
import { isWithin, statOf } from "../bundle/files.ts";
import { dataFolder } from "../bundle/plugin/places.ts";
import type { McpServer, RemoteServer, StdioServer } from "../bundle/types.ts";
import { variableMasks } from "../bundle/variable-masks.ts";
import {
  expandServer,
  replaceVariables,
  secretNames,
  serverVariables,
  variablesIn,
} from "../bundle/variables.ts";
import { bundleEnvironment, type Environment } from "../system/environment.ts";
import { sha256 } from "../system/ids.ts";
import type { LearningMask, Mask } from "../system/masking.ts";
import { makePrivateFolder } from "../system/private-files.ts";
import { Failure } from "../wire/failure.ts";
import { OPERATOR } from "../wire/users.ts";
import { userFolderOf } from "./known-servers.ts";
import { launcherSettings } from "./launchers.ts";
import {
  type Access,
  type LaunchContext,
  loginNeeded,
  NO_ACCESS,
  urlOf,
  usesOAuth,
} from "./logins/access.ts";
import type { McpScope } from "./types.ts";

interface Masks {
  /** For logs and errors: hides the value of every variable. */
  mask: Mask;
  /** For results: hides only secrets, since a model must be able to use a folder's or a repository's name. */
  maskSecrets: Mask | undefined;
  /** Part of both. It is told of a login's tokens as they come. */
  credentialMask: LearningMask;
}

interface Common extends Masks {
  access: Access;
  /** What the user must bring, if the server refuses them. */
  takes?: "oauth" | "secrets";
  /** The folders that the server is told to work in. A shared server is told of none. */
  roots?: string[];
}

export type StdioLaunch = StdioServer & Common & { cwd: string };
export type RemoteLaunch = Omit<RemoteServer, "url" | "headers"> & Common & { url: URL; headers: Headers };
export type Launch = StdioLaunch | RemoteLaunch;

/** What the server has an instance for each of. A shared one is divided only by the variables that it uses. */
export function scopeOf(server: McpServer): { user: boolean; workspace: boolean } {
  if (!server.shared) return { user: true, workspace: true };
  const sources = serverVariables(server).map(({ source }) => source);
  return { user: sources.includes("user"), workspace: sources.includes("workspace") };
}

/**
 * A server such as server-filesystem takes its roots in place of the folders in its arguments. So those are roots
 * too, and an entry that names only a part of the workspace does not get the whole.
 */
function rootsOf(entry: McpServer, expanded: McpServer, workspace: string, cwd: string): string[] {
  if (entry.transport !== "stdio" || expanded.transport !== "stdio") return [workspace];
  const isFolder = (path: string): boolean => statOf(path)?.isDirectory() ?? false;
  const usesWorkspace = (arg = ""): boolean => variablesIn(arg).some(({ source }) => source === "workspace");
  const named = expanded.args.map((arg) => (arg && isFolder(resolve(cwd, arg)) ? [resolve(cwd, arg)] : []));
  const parts = named.filter((_, index) => usesWorkspace(entry.args[index])).flat();
  return [...new Set([...(parts.length > 0 ? parts : [workspace]), ...named.flat()])];
}

/** A server writes these itself. Restarting it for that would cut its calls short, or never end. */
const DATA_FILE = /\.(db|sqlite3?|duckdb|log|jsonl|ndjson|pid)$/i;

function versionOf(path: string): unknown[] {
  const stats = statOf(path);
  return stats?.isFile() ? [path, stats.size, stats.mtimeMs] : [];
}

/** The paths in the bundle that the command or an argument may name. */
function namedFiles(server: StdioServer, root: string): string[] {
  const inRoot = (text: string): string =>
    replaceVariables(text, (variable) => (variable.source === "root" ? root : variable.text));
  const cwd = resolve(root, inRoot(server.cwd ?? "."));
  return [server.command, ...server.args].flatMap((word) => {
    const path = resolve(cwd, inRoot(word).replace(/^--?[\w-]+=/, ""));
    return isWithin(root, path) && !DATA_FILE.test(path) ? path : [];
  });
}

/** `modules` are other files that the server runs. */
export function launchId(server: McpServer, { root, key }: LaunchContext, modules: string[] = []): string {
  const named = server.transport === "stdio" ? namedFiles(server, root) : [];
  return sha256(JSON.stringify([key, root, server, [...named, ...modules].flatMap(versionOf)]));
}

function masksOf(
  entry: McpServer,
  expanded: McpServer,
  values: string[],
  env: Environment,
  access: Access,
): Masks {
  const used = serverVariables(entry)
    .map(({ name }): [string, string] => [name, env[name] ?? ""])
    .filter(([, value]) => values.includes(value));
  const masks = variableMasks(used, expanded);
  for (const [name, value] of access.secrets) masks.credentials.learn(`user:${name}`, value);
  const hasSecrets = masks.hasSecrets || access.secrets.size > 0 || access.login;
  return {
    mask: masks.all,
    maskSecrets: hasSecrets ? masks.secrets : undefined,
    credentialMask: masks.credentials,
  };
}

function checkedHeaders(headers: Record<string, string>, { isPersonal }: Access): Headers {
  const checked = new Headers();
  for (const [name, value] of Object.entries(headers)) {
    try {
      checked.set(name, value);
    } catch {
      // The runtime's own message would quote the value.
      const code = isPersonal ? "MCP_LOGIN" : "MCP_FAILED";
      throw new Failure(code, `its header "${name}" holds a character that HTTP does not allow`);
    }
  }
  return checked;
}

/** `${CLAUDE_PLUGIN_DATA}`. A server may run code from it, so a user's is not the one that their sandboxed hooks write to. */
function dataFolderOf(entry: McpServer, { home, key, isServed }: LaunchContext, scope?: McpScope): string {
  if (!isServed || !scope || scope.user === OPERATOR || entry.shared) return dataFolder(home, key);
  const folder = join(userFolderOf(scope), "plugin-data");
  makePrivateFolder(folder);
  return folder;
}

export function resolveLaunch(
  entry: McpServer,
  context: LaunchContext,
  scope?: McpScope,
  access = NO_ACCESS,
): Launch {
  const names = secretNames(entry);
  const missing = names.filter((name) => !access.secrets.has(name));
  if (missing.length > 0) throw loginNeeded(entry.name, `it needs the user's ${missing.join(" and ")}`);
  const workspace = scopeOf(entry).workspace ? scope?.workspace.enter() : undefined;
  const keepsData = serverVariables(entry).some(({ source }) => source === "data");
  const data = keepsData ? dataFolderOf(entry, context, scope) : undefined;
  const expansion = { ...context, data, workspace, user: scope?.user, personal: access.secrets };
  const { server, secrets } = expandServer(entry, expansion);
  const cwd = resolve(context.root, (server.transport === "stdio" && server.cwd) || ".");
  const roots = workspace && !entry.shared ? rootsOf(entry, server, workspace, cwd) : undefined;
  const common: Common = { ...masksOf(entry, server, secrets, context.env, access), roots, access };
  if (names.length > 0) common.takes = "secrets";
  else if (usesOAuth(entry)) common.takes = "oauth";
  if (server.transport === "stdio") {
    const env = {
      ...bundleEnvironment(context.env),
      ...launcherSettings(server.command, context.env),
      ...server.env,
    };
    return { ...server, ...common, env, cwd };
  }
  const url = urlOf(entry as RemoteServer, context, scope);
  return { ...server, ...common, url, headers: checkedHeaders(server.headers, access) };
}
