import { serverLabel } from "../../bundle/parts/mcp-server.ts";
import { withoutSecrets } from "../../bundle/secrets.ts";
import type { McpServer, RemoteServer, ResolvedBundle } from "../../bundle/types.ts";
import { type RemoteLaunch, resolveLaunch, usesLogin } from "../../mcp/launch.ts";
import { OPERATOR } from "../../store/types.ts";
import { abHome } from "../../system/environment.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import { didYouMean, printable } from "../../wire/text.ts";
import { openBrowser } from "../browser.ts";
import { BUNDLE_FLAG, requireBundle } from "../bundle.ts";
import { type Command, command } from "../command.ts";
import { askConsent, TRUST_FLAG } from "../consent.ts";
import { type Flags, usageError, type Values } from "../flags.ts";
import { isTerminal, log, print, printJson, tell } from "../output.ts";
import { ENV_FLAGS, operatorEnvironment } from "../settings.ts";
import { printTable } from "../table.ts";

const SHARED_FLAGS = {
  ...BUNDLE_FLAG,
  ...ENV_FLAGS,
  user: { type: "string", default: OPERATOR, description: "What ${USER_ID} stands for in a server's URL" },
} as const satisfies Flags;

const SERVER_FLAG = {
  server: { type: "positional", required: true, description: "The server's name in mcp.json" },
} as const satisfies Flags;

type Shared = Values<typeof SHARED_FLAGS>;

function launchOf(server: RemoteServer, { root, key }: ResolvedBundle, values: Shared): RemoteLaunch {
  const env = operatorEnvironment(values["env-file"]);
  const context = { root, key, env, allowEnv: values["allow-env"], home: abHome(env) };
  const workspace = { root: process.cwd(), enter: () => process.cwd() };
  return resolveLaunch(server, context, { user: values.user, workspace }) as RemoteLaunch;
}

function requireRemote({ mcpServers }: ResolvedBundle, name: string): RemoteServer {
  const server = mcpServers.find((candidate) => candidate.name === name);
  if (!server) {
    const names = mcpServers.map((candidate) => candidate.name);
    const hint = didYouMean(name, names) ?? "`ab mcp list` shows the servers.";
    throw new Failure("MCP_UNKNOWN", `the bundle has no MCP server "${name}"`, { hint });
  }
  if (server.transport !== "stdio") return server;
  throw new Failure("MCP_FAILED", `"${name}" is a stdio server, which has no login`, {
    hint: 'Give it a key through its "env" in mcp.json.',
  });
}

function loginState(server: McpServer, bundle: ResolvedBundle, values: Shared): string {
  if (server.transport === "stdio") return "-";
  try {
    const launch = launchOf(server, bundle, values);
    if (!usesLogin(launch)) return "header";
    const { grant, shared } = launch.login.read();
    if (!grant) return "none";
    return shared ? "logged in, shared" : "logged in";
  } catch (error) {
    if (!(error instanceof Failure) || error.code === "USAGE") throw error;
    log("warn", describeError(error));
    return "unknown";
  }
}

const list = command({
  name: "list",
  description: "List the bundle's servers and their logins, without starting any",
  flags: { ...SHARED_FLAGS, json: { type: "boolean", description: "Print the result as JSON" } },
  async run(values) {
    const { resolved } = await requireBundle(values.bundle);
    const rows = resolved.mcpServers.map((server) => {
      const shown = withoutSecrets(server);
      const target = shown.transport === "stdio" ? [shown.command, ...shown.args].join(" ") : shown.url;
      const { name, transport, optional, shared = false } = server;
      return { name, transport, optional, shared, login: loginState(server, resolved, values), target };
    });
    if (values.json) return printJson(rows);
    printTable(
      rows,
      {
        NAME: serverLabel,
        TRANSPORT: ({ transport }) => transport,
        LOGIN: ({ login }) => login,
        TARGET: ({ target }) => target,
      },
      "The bundle has no MCP servers. They go in mcp.json.",
    );
  },
});

const login = command({
  name: "login",
  description: "Log in to a remote server with OAuth",
  flags: {
    ...SERVER_FLAG,
    ...SHARED_FLAGS,
    ...TRUST_FLAG,
    shared: { type: "boolean", description: "Lend this login to every user of `ab serve`" },
    "client-id": { type: "string", valueHint: "id", description: "A client that is already registered" },
    scope: { type: "string", description: "Ask for these scopes, not those that the server names" },
    port: { type: "number", default: 0, description: "The port of http://127.0.0.1:PORT/callback; 0 is any" },
    "no-open": { type: "boolean", description: "Only print the address of the login page" },
  },
  async run(values) {
    if (values.port > 65535) throw usageError(`--port must be at most 65535, not ${values.port}`);
    const { resolved } = await requireBundle(values.bundle);
    const launch = launchOf(requireRemote(resolved, values.server), resolved, values);
    if (!usesLogin(launch)) {
      const hint = "Remove that header from mcp.json in order to use a login.";
      throw new Failure("MCP_FAILED", `"${launch.name}" sends an Authorization header of its own`, { hint });
    }
    // The entry's variables are about to be sent to its URL.
    await askConsent(resolved, { trust: values.trust });
    const { logIn } = await import("../../mcp/login.ts");
    await logIn(launch, {
      clientId: values["client-id"],
      // Not a flag, which other users of the machine could read.
      clientSecret: operatorEnvironment(values["env-file"]).AB_MCP_CLIENT_SECRET,
      scope: values.scope,
      shared: values.shared,
      port: values.port,
      visit({ href }) {
        tell(`Open this page to log in:\n${href}`);
        if (!values["no-open"] && isTerminal(2)) openBrowser(href);
      },
    });
    print(printable(`Logged in to "${launch.name}"${values.shared ? ", for all users" : ""}.`));
  },
});

const logout = command({
  name: "logout",
  description: "Delete the stored login of a server",
  flags: { ...SERVER_FLAG, ...SHARED_FLAGS },
  async run(values) {
    const { resolved } = await requireBundle(values.bundle);
    const { name, login } = launchOf(requireRemote(resolved, values.server), resolved, values);
    print(printable(login.remove() ? `Logged out of "${name}".` : `There is no login for "${name}".`));
  },
});

export default {
  meta: { name: "mcp", description: "See a bundle's MCP servers, and log in to them" },
  subCommands: { list, login, logout },
} satisfies Command;
