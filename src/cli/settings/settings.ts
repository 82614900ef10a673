// The operator's settings. A flag beats its `AB_*` variable, which beats the key of the same name in config.toml.

import { existsSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseEnv } from "node:util";
import { parse } from "smol-toml";
import { MODES, POLICIES } from "../../bundle/types.ts";
import { abHome, type Environment, expandHome, layered, PROXIES } from "../../system/environment.ts";
import { MAX_PROCESSES } from "../../system/fair-pool.ts";
import { describeError } from "../../wire/failure.ts";
import { mapValues } from "../../wire/json.ts";
import { EFFORTS } from "../../wire/settings.ts";
import { didYouMean } from "../../wire/text.ts";
import { type Flags, type SettingSource, usageError } from "../flags.ts";

function settings<const F extends Flags>(flags: F): F {
  return mapValues(flags, (flag) => ({ ...flag, setting: true })) as F;
}

export const STORE_FLAGS = settings({
  store: {
    type: "string",
    valueHint: "url",
    description: "A postgres:// URL or SQLite file (default: in AB_HOME)",
  },
});

export const ENV_FLAGS = settings({
  "env-file": { type: "string", valueHint: "file", description: "Read keys and other variables from a file" },
  "allow-env": {
    type: "list",
    valueHint: "name",
    description: "Let the bundle use this provider key or AB_* variable",
  },
});

export const MODEL_FLAGS = settings({
  model: {
    type: "string",
    valueHint: "provider/model",
    description: "The model, or script:FILE to play a script",
  },
  "base-url": { type: "string", valueHint: "url", description: "The address of the model's API" },
  "context-window": {
    type: "number",
    valueHint: "tokens",
    description: "The model's context size, if not the usual",
  },
  price: {
    type: "list",
    separator: ";",
    valueHint: "input=N,output=N",
    description: "US dollars for a million tokens; add model=NAME for any but the main model",
  },
});

export const TURN_FLAGS = settings({
  effort: { type: "string", options: EFFORTS, description: "How hard the model thinks" },
  "fallback-model": {
    type: "list",
    valueHint: "provider/model",
    description: "Use this model when the one before it is unavailable",
  },
  "output-schema": {
    type: "string",
    valueHint: "file",
    description: "A JSON Schema that the answer must fit",
  },
  "max-turns": { type: "number", limit: "whole", description: "Model calls for one prompt at most (200)" },
  "max-tokens": { type: "number", limit: "whole", description: "Tokens for one prompt at most" },
  "max-cost": {
    type: "number",
    limit: "decimal",
    valueHint: "usd",
    description: "US dollars for one prompt at most",
  },
  timeout: {
    type: "number",
    limit: "whole",
    valueHint: "seconds",
    description: "How long one prompt may take",
  },
});

export const POLICY_FLAGS = settings({
  mode: { type: "string", options: MODES, description: "Override the manifest's mode" },
  approval: { type: "string", options: POLICIES, description: "Override the bundle's approval policy" },
  "max-approval": {
    type: "string",
    options: POLICIES,
    default: "trusted",
    description: "The loosest policy that a bundle may set",
  },
  allow: {
    type: "list",
    valueHint: "rule",
    description: 'Allow calls without asking, such as "bash(git diff*)"',
  },
  "allow-fetch": {
    type: "list",
    valueHint: "host",
    description: "Let fetch reach this private or loopback host",
  },
  "allow-net": {
    type: "list",
    valueHint: "host[:port]",
    description: "Let sandboxed commands reach this host, even a private one",
  },
  publish: {
    type: "list",
    valueHint: "port",
    description: "Make this port of the sandbox reachable on loopback",
  },
  "no-sandbox": { type: "boolean", description: "Run the model's commands without an OS sandbox" },
});

export const SERVE_FLAGS = settings({
  port: { type: "number", default: 18800, description: "The port; 0 picks a free one" },
  host: { type: "string", default: "127.0.0.1", description: "The address to listen on" },
  "public-url": {
    type: "string",
    valueHint: "url",
    description: "The address that users see, with any path prefix",
  },
  "allow-remote": { type: "boolean", description: "Permit a --host that is not loopback" },
  "allow-host": { type: "list", valueHint: "name", description: "Accept this Host header" },
  "allow-origin": {
    type: "list",
    valueHint: "origin",
    description: "Accept pages from this origin, with CORS",
  },
  token: { type: "string", description: "The operator's token (default: made once and kept in AB_HOME)" },
  "no-auth": { type: "boolean", description: "Treat every caller as the operator; loopback only" },
  "jwt-issuer": { type: "string", valueHint: "iss", description: "Accept JWTs from this issuer" },
  "jwt-audience": { type: "string", valueHint: "aud", description: "The audience that a JWT must name" },
  "jwt-jwks": { type: "string", valueHint: "url", description: "The issuer's key set" },
  "jwt-scope": { type: "list", valueHint: "scope", description: "A scope that a JWT must have" },
  "oidc-issuer": { type: "string", valueHint: "url", description: "Let users sign in at this provider" },
  "oidc-client-id": { type: "string", valueHint: "id", description: "Its secret is AB_OIDC_CLIENT_SECRET" },
  "oidc-allow": { type: "list", valueHint: "rule", description: "Admit an address, @domain or claim=value" },
  "oidc-scope": { type: "list", valueHint: "scope", description: "What to ask for (email, profile)" },
  "max-connections": { type: "number", default: 4096, description: "Open WebSockets at most" },
  "max-user-turns": { type: "number", default: 8, description: "Turns that one user may run at once" },
  "max-user-cost": {
    type: "number",
    limit: "decimal",
    valueHint: "usd",
    description: "US dollars for each user and day (UTC) at most",
  },
  "max-processes": {
    type: "number",
    default: MAX_PROCESSES,
    description: "Processes for the bundle's code, and for each stdio server",
  },
  "max-user-memory-mb": {
    type: "number",
    limit: "whole",
    description: "A ceiling on a bundle's maxMemoryMb",
  },
  "max-user-disk-mb": { type: "number", limit: "whole", description: "A ceiling on a bundle's maxDiskMb" },
  "max-user-processes": {
    type: "number",
    limit: "whole",
    description: "A ceiling on a bundle's maxProcessCount",
  },
  retention: {
    type: "number",
    limit: "whole",
    valueHint: "days",
    description: "Delete sessions unused for this long, and older audit records",
  },
  "approval-timeout": {
    type: "number",
    default: 3600,
    description: "Seconds until an unanswered question denies",
  },
  "drain-timeout": {
    type: "number",
    default: 25,
    description: "Seconds that running turns get after SIGTERM",
  },
  workspaces: {
    type: "string",
    valueHint: "dir",
    description: "Where private workspaces go (default: in AB_HOME)",
  },
  stdio: { type: "boolean", description: "Speak to the parent process over stdin and stdout instead" },
});

const NAMES = Object.keys({
  ...STORE_FLAGS,
  ...ENV_FLAGS,
  ...MODEL_FLAGS,
  ...TURN_FLAGS,
  ...POLICY_FLAGS,
  ...SERVE_FLAGS,
});

function readConfig(path: string): Record<string, unknown> {
  if (!existsSync(path)) return {};
  let config: Record<string, unknown>;
  try {
    config = parse(new TextDecoder().decode(readFileSync(path)));
  } catch (error) {
    throw usageError(`${path}: ${describeError(error)}`);
  }
  const unknown = Object.keys(config).find((name) => !NAMES.includes(name));
  if (unknown) throw usageError(`${path}: unknown setting "${unknown}"`, didYouMean(unknown, NAMES));
  return config;
}

/** The runtime reads NODE_EXTRA_CA_CERTS only as it starts, which is before any file of variables is read. */
function trustCertificates(path: string): void {
  const tls = process.getBuiltinModule("node:tls");
  try {
    tls.setDefaultCACertificates([...tls.getCACertificates(), readFileSync(path, "utf8")]);
  } catch (error) {
    throw usageError(`NODE_EXTRA_CA_CERTS: cannot use ${path}: ${describeError(error)}`);
  }
  process.env.NODE_EXTRA_CA_CERTS = resolve(path);
}

/** The process's variables, over those of the file that the operator named. */
export function operatorEnvironment(envFile: string | undefined): Environment {
  if (!envFile) return process.env;
  if (!existsSync(envFile)) throw usageError(`--env-file: ${envFile} does not exist`);
  if (statSync(envFile).isDirectory()) throw usageError(`--env-file: ${envFile} is a folder`);
  const fromFile = parseEnv(new TextDecoder().decode(readFileSync(envFile)));
  if (fromFile.AB_HOME) {
    throw usageError(`${envFile} sets AB_HOME, which is read before that file`, "Set it in the environment.");
  }
  // The runtime's `fetch` looks for a proxy only among the process's own variables.
  for (const name of PROXIES) if (fromFile[name]) process.env[name] ??= fromFile[name];
  const certificates = fromFile.NODE_EXTRA_CA_CERTS;
  if (certificates && !process.env.NODE_EXTRA_CA_CERTS) trustCertificates(expandHome(certificates));
  return layered([fromFile, process.env]);
}

export function settingSource(envFile?: string): SettingSource {
  const env = operatorEnvironment(envFile);
  const path = join(abHome(env), "config.toml");
  let config: Record<string, unknown> | undefined;
  return (name, flag) => {
    const variable = `AB_${name.toUpperCase().replaceAll("-", "_")}`;
    const text = env[variable]?.trim();
    // A comma inside a rule's parentheses belongs to the rule.
    const value =
      flag.type === "list" ? text?.split(flag.separator ?? /\s*,\s*(?![^(]*\))/) : expandHome(text);
    if (text) return { value, origin: variable };
    config ??= readConfig(path);
    return name in config ? { value: expandHome(config[name]), origin: `"${name}" in ${path}` } : undefined;
  };
}
