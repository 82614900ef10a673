// A user's credentials for a server: their own secrets or login, a login that the operator has lent, or none.
import { existsSync } from "node:fs";
import type { McpServer, RemoteServer } from "../../bundle/types.ts";
import { type Expansion, expandServer, secretNames, variablesIn } from "../../bundle/variables.ts";
import type { CredentialKey, Credentials, OpenCredentials } from "../../system/credentials.ts";
import { sha256 } from "../../system/ids.ts";
import { Failure } from "../../wire/failure.ts";
import { shellWord } from "../../wire/text.ts";
import { ANONYMOUS, OPERATOR } from "../../wire/users.ts";
import type { McpScope } from "../types.ts";
import { type Removal, removeCredential } from "./remove.ts";
import { importLogin, type Login, loginFile } from "./stored.ts";

export interface LaunchContext extends Pick<Expansion, "env" | "allowEnv" | "root"> {
  /** The bundle's key, to which credentials belong. */
  key: string;
  home: string;
  /** Whether there are several users. */
  isServed?: boolean;
  credentials: OpenCredentials;
}

export interface Access {
  /** Changes when a credential is given, replaced or removed. A connection is made for one. */
  id: string;
  /** True if it holds something of the user's own. */
  isPersonal: boolean;
  /** The values of the `${user:NAME}` that the user has given. */
  secrets: Map<string, string>;
  login?: { key: CredentialKey; credentials: Credentials };
}

export const NO_ACCESS: Access = { id: "", isPersonal: false, secrets: new Map() };

export function loginNeeded(server: string, reason: string): Failure {
  return new Failure("MCP_LOGIN", reason, {
    hint: `Run \`ab mcp login ${shellWord(server)}\` in the bundle's folder.`,
  });
}

/** An entry that brings its own `Authorization` header, or a user's secret, needs no OAuth. */
export function usesOAuth(entry: McpServer): entry is RemoteServer {
  if (entry.transport === "stdio" || secretNames(entry).length > 0) return false;
  return !Object.keys(entry.headers).some((name) => name.toLowerCase() === "authorization");
}

export function urlOf(entry: RemoteServer, context: Expansion, scope?: McpScope): URL {
  const expansion = { ...context, workspace: scope?.workspace.root, user: scope?.user };
  const url = URL.parse(expandServer({ ...entry, headers: {}, oauth: undefined }, expansion).server.url);
  if (url && ["http:", "https:"].includes(url.protocol)) return url;
  throw new Failure("MCP_FAILED", `its URL ${entry.url} is not an http or https address`);
}

/** The key of the user's login. A stdio server's address is all that decides what runs, and where that sends things. */
export function keyOf(entry: McpServer, context: LaunchContext, scope?: McpScope): CredentialKey {
  const address =
    entry.transport === "stdio"
      ? JSON.stringify([entry.command, entry.args, entry.cwd, Object.entries(entry.env).sort()])
      : urlOf(entry, context, scope).href;
  // Only a digest, since a URL may hold the value of a variable.
  return { user: scope?.user ?? OPERATOR, bundle: context.key, server: entry.name, address: sha256(address) };
}

async function readSecrets(credentials: Credentials, key: CredentialKey, names: string[]): Promise<Access> {
  const secrets = new Map<string, string>();
  for (const name of names) {
    const value = await credentials.read<string>({ ...key, name });
    if (value) secrets.set(name, value);
  }
  return { id: sha256(JSON.stringify([...secrets])), isPersonal: true, secrets };
}

/** Imports a login file of version 0.1. It was the operator's, unless its URL names a user. */
async function importFile(entry: RemoteServer, context: LaunchContext, scope?: McpScope): Promise<void> {
  const path = loginFile(context.home, context.key, urlOf(entry, context, scope).href);
  if (!existsSync(path)) return;
  const key = keyOf(entry, context, scope);
  const namesUser = variablesIn(entry.url).some(({ source }) => source === "user");
  await importLogin(await context.credentials(), namesUser ? key : { ...key, user: OPERATOR }, path);
}

/** With `isForAll`, as for the tools that every user is offered, nothing personal is used. */
export async function readAccess(
  entry: McpServer,
  context: LaunchContext,
  scope?: McpScope,
  isForAll = false,
): Promise<Access> {
  const names = secretNames(entry);
  const isNobody = isForAll || scope?.user === ANONYMOUS;
  if (names.length > 0 && !isNobody) {
    return readSecrets(await context.credentials(), keyOf(entry, context, scope), names);
  }
  if (!usesOAuth(entry)) return NO_ACCESS;

  const credentials = await context.credentials();
  const own = keyOf(entry, context, scope);
  const operators = { ...own, user: OPERATOR };
  await importFile(entry, context, scope);

  for (const key of isNobody || own.user === OPERATOR ? [operators] : [own, operators]) {
    const login = await credentials.read<Login>(key);
    if (login && (login.shared || (key.user === own.user && !isNobody))) {
      return { ...NO_ACCESS, id: login.id, isPersonal: !login.shared, login: { key, credentials } };
    }
  }
  return NO_ACCESS;
}

/** Removes what the scope's user has for the server, at any address. */
export async function logOut(entry: McpServer, context: LaunchContext, scope: McpScope): Promise<Removal[]> {
  if (usesOAuth(entry)) await importFile(entry, context, scope);
  const credentials = await context.credentials();
  const all = await credentials.list({ user: scope.user, bundle: context.key });
  const own = all.filter(({ server }) => server === entry.name);
  const removals = await Promise.all(own.map((key) => removeCredential(credentials, key, "operator")));
  return removals.filter((removal) => removal !== undefined);
}
