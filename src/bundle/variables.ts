// The variables that a bundle asks for: those of the manifest's `env`, and the `${…}` of mcp.json and
// channels/, which stand as written until a server or a channel connects.
import type { Environment } from "../system/environment.ts";
import { Failure } from "../wire/failure.ts";
import { mapValues } from "../wire/json.ts";
import type { McpServer } from "./types.ts";

export interface Variable {
  /** As written, with its braces. */
  text: string;
  /** `input` is VS Code's prompt for a value, which nothing here can answer. `secret` is `${user:NAME}`. */
  source: "environment" | "input" | "root" | "data" | "workspace" | "user" | "secret";
  name: string;
  /** What follows `:-`. It may hold variables itself. */
  fallback?: string;
}

/** The operator's side. */
export interface VariableSource {
  env: Environment;
  /** The names given to `--allow-env`. */
  allowEnv: readonly string[];
}

export interface Expansion extends VariableSource {
  /** The bundle's folder. */
  root: string;
  /** A folder for what its servers and hooks keep. */
  data?: string;
  workspace?: string;
  user?: string;
  /** The user's own secrets, by name. */
  personal?: Map<string, string>;
}

const VARIABLE =
  /\$\{(?:input:([^${}]+)|user:([A-Za-z_]\w{0,127})|(env:)?([A-Za-z_]\w*)(?::-((?:\$\{[^${}]*\}|\$(?!\{)|[^$}])*))?)\}/g;

const SCOPES = new Map<string, Variable["source"]>([
  ["BUNDLE_ROOT", "root"],
  ["CLAUDE_PLUGIN_ROOT", "root"],
  ["PLUGIN_ROOT", "root"],
  ["extensionPath", "root"],
  ["__dirname", "root"],
  ["CLAUDE_PLUGIN_DATA", "data"],
  ["CLAUDE_PROJECT_DIR", "workspace"],
  ["workspaceRoot", "workspace"],
  ["WORKSPACE", "workspace"],
  ["workspaceFolder", "workspace"],
  ["USER_ID", "user"],
]);

const KEYED =
  "ANTHROPIC|OPENAI|OPENAI_COMPATIBLE|OPENROUTER|GEMINI|GOOGLE|DEEPSEEK|MISTRAL|GROQ|XAI|OLLAMA|CODEX";

const GUARDED = new RegExp(
  `^(${[
    "AB_\\w*",
    `(${KEYED})_(API_KEY|AUTH_TOKEN)`,
    "CLAUDE_CODE_OAUTH_TOKEN",
    "AWS_(BEARER_TOKEN_BEDROCK|SECRET_ACCESS_KEY|SESSION_TOKEN)",
    "CLOUDSDK_AUTH_ACCESS_TOKEN",
    "AZURE_(OPENAI_API_KEY|CLIENT_SECRET)",
  ].join("|")})$`,
  "i",
);

/** A model provider's key or one of `ab`'s own settings, which a bundle gets only with `--allow-env`. */
export const isGuarded = (name: string): boolean => GUARDED.test(name);

type Refuse = (problem: string, hint?: string) => never;

const lookUpIn = (env: Environment, name: string): string | undefined =>
  Object.hasOwn(env, name) ? env[name] : undefined;

function readVariable(name: string, source: VariableSource, reader: string, refuse: Refuse): string {
  if (isGuarded(name) && !source.allowEnv.includes(name)) {
    const hint = `If you trust ${reader} with it, pass --allow-env ${name}.`;
    return refuse(`${name}, which a bundle may not read unasked`, hint);
  }
  const value = lookUpIn(source.env, name);
  return value ?? refuse(`the variable ${name}, which is not set`, "Set it, or pass --env-file.");
}

/** The values for the manifest's `env`. Throws the `Failure` `CODE_VARIABLE`, which names the variable. */
export function declaredVariables(names: readonly string[], source: VariableSource): Record<string, string> {
  const refuse: Refuse = (problem, hint) => {
    throw new Failure("CODE_VARIABLE", `the bundle's tools and hooks need ${problem}`, { hint });
  };
  return Object.fromEntries(names.map((name) => [name, readVariable(name, source, "the bundle", refuse)]));
}

/** One pass: what `replace` gives is never read for variables again. */
export function replaceVariables(text: string, replace: (variable: Variable) => string): string {
  return text.replace(
    VARIABLE,
    (whole, input?: string, secret?: string, prefix?: string, name = "", fallback?: string) => {
      if (input) return replace({ text: whole, source: "input", name: input });
      if (secret) return replace({ text: whole, source: "secret", name: secret });
      const source = (!prefix && SCOPES.get(name)) || "environment";
      return replace({ text: whole, source, name, fallback });
    },
  );
}

export function variablesIn(text: string): Variable[] {
  const variables: Variable[] = [];
  replaceVariables(text, (variable) => {
    variables.push(variable, ...variablesIn(variable.fallback ?? ""));
    return "";
  });
  return variables;
}

/** A copy of `server` with each text that may hold variables changed. */
function mapServerTexts<S extends McpServer>(server: S, change: (text: string) => string): S {
  if (server.transport !== "stdio") {
    const oauth = server.oauth && { oauth: mapValues(server.oauth, change) };
    return { ...server, url: change(server.url), headers: mapValues(server.headers, change), ...oauth };
  }
  return {
    ...server,
    command: change(server.command),
    args: server.args.map((arg) => change(arg)),
    env: mapValues(server.env, change),
    ...(server.cwd !== undefined && { cwd: change(server.cwd) }),
  };
}

export function serverVariables(server: McpServer): Variable[] {
  const found: Variable[][] = [];
  mapServerTexts(server, (text) => {
    found.push(variablesIn(text));
    return text;
  });
  return found.flat();
}

/** The names of its `${user:NAME}`, each once. */
export function secretNames(server: McpServer): string[] {
  return [
    ...new Set(serverVariables(server).flatMap(({ source, name }) => (source === "secret" ? name : []))),
  ];
}

/**
 * The server as it is started or called, and the values taken from the environment, for callers to mask.
 * Throws the `Failure` `MCP_VARIABLE`, which names the variable.
 */
export function expandServer<S extends McpServer>(
  server: S,
  expansion: Expansion,
): { server: S; secrets: string[] } {
  const secrets = new Set<string>();
  const refuse: Refuse = (problem, hint) => {
    throw new Failure("MCP_VARIABLE", `the MCP server "${server.name}" needs ${problem}`, { hint });
  };

  const fromEnvironment = ({ name, fallback }: Variable): string => {
    if (!lookUpIn(expansion.env, name) && fallback !== undefined) return expand(fallback);
    const value = readVariable(name, expansion, "the server", refuse);
    if (value) secrets.add(value);
    return value;
  };

  const lookUp = (variable: Variable): string => {
    const { source, text } = variable;
    if (source === "environment") return fromEnvironment(variable);
    if (source === "input") return refuse(`${text}, which only VS Code can ask for`, INPUT_HINT);
    if (source === "secret") return expansion.personal?.get(variable.name) ?? refuse(`the user's ${text}`);
    const value = expansion[source] ?? refuse(`${text}, which has a value only in a session`);
    return source === "user" ? inert(value) : value;
  };

  const expand = (text: string): string => replaceVariables(text, lookUp);
  return { server: mapServerTexts(server, expand), secrets: [...secrets] };
}

/**
 * A setting of a trigger or a channel. Adds the variables that it took to `taken`, for callers to mask. A blank one
 * counts as not set, so that no secret is empty. Throws the `Failure` `VARIABLE_MISSING`, which names the variable.
 */
export function expandSetting(
  text: string,
  { env, allowEnv = [] }: Pick<VariableSource, "env"> & Partial<VariableSource>,
  taken: [name: string, value: string][] = [],
): string {
  const refuse: Refuse = (problem, hint) => {
    throw new Failure("VARIABLE_MISSING", `it needs ${problem}`, { hint });
  };
  return replaceVariables(text, ({ name, fallback }) => {
    const given = lookUpIn(env, name)?.trim() || undefined;
    if (!given && fallback !== undefined) return expandSetting(fallback, { env, allowEnv }, taken);
    const value = readVariable(name, { env: { [name]: given }, allowEnv }, "the bundle", refuse);
    taken.push([name, value]);
    return value;
  });
}

export const INPUT_HINT = "use a variable from the environment instead, such as ${API_TOKEN}";

/** A user's id comes from outside. Percent-encoded, it cannot become a path, an option, a query or a command. */
function inert(id: string): string {
  return id.replace(/^[.-]|[^\w.@:-]/gu, (character) =>
    Buffer.from(character).toString("hex").toUpperCase().replace(/../g, "%$&"),
  );
}
