// From an entry of mcp.json to what is really started or called.

import { resolve } from "node:path";
import { isWithin, statOf } from "../bundle/files.ts";
import { maskSecrets } from "../bundle/secrets.ts";
import type { McpServer, RemoteServer, StdioServer } from "../bundle/types.ts";
import {
  type Expansion,
  expandServer,
  replaceVariables,
  serverVariables,
  variablesIn,
} from "../bundle/variables.ts";
import { bundleEnvironment, type Environment } from "../system/environment.ts";
import { sha256 } from "../system/ids.ts";
import { Failure } from "../wire/failure.ts";
import { shellWord } from "../wire/text.ts";
import { OPERATOR } from "../wire/users.ts";
import { type LoginFile, loginFile } from "./logins.ts";
import { createMask, type Mask } from "./masking.ts";
import type { McpScope } from "./types.ts";

export interface LaunchContext extends Pick<Expansion, "env" | "allowEnv" | "root"> {
  /** The bundle's key, to which logins belong. */
  key: string;
  home: string;
}

interface Masks {
  /** For logs and errors: hides the value of every variable. */
  mask: Mask;
  /** For results: hides only secrets, since a model must be able to use a folder's or a repository's name. */
  maskSecrets: Mask | undefined;
}

interface Rooted {
  /** The folders that the server is told to work in. A shared server is told of none. */
  roots?: string[];
}

export type StdioLaunch = StdioServer & Masks & Rooted & { cwd: string };
export type RemoteLaunch = Omit<RemoteServer, "url" | "headers"> &
  Masks &
  Rooted & { url: URL; headers: Headers; login: LoginFile };
export type Launch = StdioLaunch | RemoteLaunch;

/** An entry that brings its own `Authorization` header needs no login. */
export const usesLogin = (launch: Launch): boolean =>
  launch.transport !== "stdio" && !launch.headers.has("authorization");

/** What the server has an instance for each of. A shared one is divided only by the variables that it uses. */
export function scopeOf(server: McpServer): { user: boolean; workspace: boolean } {
  if (!server.shared) return { user: true, workspace: true };
  const sources = serverVariables(server).map(({ source }) => source);
  return { user: sources.includes("user"), workspace: sources.includes("workspace") };
}

/** Throws if the call would be made with a login of the operator's that was not lent. */
export function requireOwnLogin(entry: McpServer, context: LaunchContext, scope: McpScope): void {
  if (entry.transport === "stdio" || scope.user === OPERATOR) return;
  const launchFor = (user: string): RemoteLaunch =>
    resolveLaunch(entry, context, { ...scope, user }) as RemoteLaunch;
  const launch = launchFor(scope.user);
  const { grant, shared } = usesLogin(launch) ? launch.login.read() : {};
  // A login belongs to one URL, so one for a URL that names the user was made for that user.
  if (!grant || shared || launch.url.href !== launchFor(OPERATOR).url.href) return;
  throw new Failure("MCP_LOGIN", "it cannot be used, because only the operator is logged in to it", {
    hint: `The operator can lend that login to all users with \`ab mcp login --shared ${shellWord(entry.name)}\`.`,
  });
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

/** The size and time of each file in the bundle that the command or an argument names. */
function namedFiles(server: StdioServer, root: string): unknown[] {
  const inRoot = (text: string): string =>
    replaceVariables(text, (variable) => (variable.source === "root" ? root : variable.text));
  const cwd = resolve(root, inRoot(server.cwd ?? "."));
  return [server.command, ...server.args].flatMap((word) => {
    const path = resolve(cwd, inRoot(word).replace(/^--?[\w-]+=/, ""));
    if (!isWithin(root, path) || DATA_FILE.test(path)) return [];
    const stats = statOf(path);
    return stats?.isFile() ? [[path, stats.size, stats.mtimeMs]] : [];
  });
}

export function launchId(server: McpServer, { root, key }: LaunchContext): string {
  return sha256(
    JSON.stringify([key, root, server, server.transport === "stdio" && namedFiles(server, root)]),
  );
}

/** Such as `PROJ` or `postgres`: masking it would garble results, and protect nothing. */
const COMMON_WORD = /^(.{0,7}|[a-z]{8})$/;

function masksOf(entry: McpServer, expanded: McpServer, values: string[], env: Environment): Masks {
  const used = serverVariables(entry)
    .map(({ name }): [string, string] => [name, env[name] ?? ""])
    .filter(([, value]) => values.includes(value));
  // A value is a secret by its own name or form, or by the place where the entry puts it.
  const places = [expanded, Object.fromEntries(used)].map((place) => maskSecrets(JSON.stringify(place)));
  const isSecret = ([, value]: [string, string]): boolean =>
    !COMMON_WORD.test(value) && places.some((place) => !place.includes(JSON.stringify(value).slice(1, -1)));
  return { mask: createMask(used) ?? String, maskSecrets: createMask(used.filter(isSecret)) };
}

function checkedHeaders(headers: Record<string, string>): Headers {
  const checked = new Headers();
  for (const [name, value] of Object.entries(headers)) {
    try {
      checked.set(name, value);
    } catch {
      // The runtime's own message would quote the value.
      throw new Failure("MCP_FAILED", `its header "${name}" holds a character that HTTP does not allow`);
    }
  }
  return checked;
}

export function resolveLaunch(entry: McpServer, context: LaunchContext, scope?: McpScope): Launch {
  const workspace = scopeOf(entry).workspace ? scope?.workspace.enter() : undefined;
  const { server, secrets } = expandServer(entry, { ...context, workspace, user: scope?.user });
  const cwd = resolve(context.root, (server.transport === "stdio" && server.cwd) || ".");
  const roots = workspace && !entry.shared ? rootsOf(entry, server, workspace, cwd) : undefined;
  const common = { ...masksOf(entry, server, secrets, context.env), roots };
  if (server.transport === "stdio") {
    const env = { ...bundleEnvironment(context.env), ...server.env };
    return { ...server, ...common, env, cwd };
  }
  const url = URL.parse(server.url);
  if (!url || !["http:", "https:"].includes(url.protocol)) {
    throw new Failure("MCP_FAILED", `its URL ${(entry as RemoteServer).url} is not an http or https address`);
  }
  const login = loginFile(context.home, context.key, url);
  return { ...server, ...common, url, headers: checkedHeaders(server.headers), login };
}
