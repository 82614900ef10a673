import { createInterface } from "node:readline";
import { serverLabel } from "../../bundle/parts/mcp-server.ts";
import { withoutSecrets } from "../../bundle/secrets.ts";
import type { McpServer, ResolvedBundle } from "../../bundle/types.ts";
import { secretNames } from "../../bundle/variables.ts";
import { type LaunchContext, logOut, readAccess, usesOAuth } from "../../mcp/logins/access.ts";
import { obtainSecrets } from "../../mcp/logins/obtain.ts";
import type { McpScope } from "../../mcp/types.ts";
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
import { ENV_FLAGS, operatorEnvironment, STORE_FLAGS } from "../settings/settings.ts";
import { operatorCredentials } from "../stored.ts";
import { printTable } from "../table.ts";

const SHARED_FLAGS = {
  ...BUNDLE_FLAG,
  ...ENV_FLAGS,
  ...STORE_FLAGS,
  user: { type: "string", default: OPERATOR, description: "Whose login it is" },
} as const satisfies Flags;

const SERVER_FLAG = {
  server: { type: "positional", required: true, description: "The server's name in mcp.json" },
} as const satisfies Flags;

type Shared = Values<typeof SHARED_FLAGS>;

function contextOf({ root, key }: ResolvedBundle, values: Shared): LaunchContext {
  const env = operatorEnvironment(values["env-file"]);
  const credentials = operatorCredentials(values);
  return { root, key, env, allowEnv: values["allow-env"], home: abHome(env), credentials };
}

const scopeOf = ({ user }: Shared): McpScope => ({
  user,
  workspace: { root: process.cwd(), enter: () => process.cwd() },
});

/** One that takes an OAuth login or a user's secrets. */
function requireServer({ mcpServers }: ResolvedBundle, name: string): McpServer {
  const server = mcpServers.find((candidate) => candidate.name === name);
  if (!server) {
    const names = mcpServers.map((candidate) => candidate.name);
    const hint = didYouMean(name, names) ?? "`ab mcp list` shows the servers.";
    throw new Failure("MCP_UNKNOWN", `the bundle has no MCP server "${name}"`, { hint });
  }
  if (secretNames(server).length > 0 || usesOAuth(server)) return server;
  if ((server as McpServer).transport === "stdio") {
    throw new Failure("MCP_FAILED", `"${name}" is a stdio server, which has no login`, {
      hint: 'Give it a key through its "env" in mcp.json.',
    });
  }
  throw new Failure("MCP_FAILED", `"${name}" sends an Authorization header of its own`, {
    hint: "Remove that header from mcp.json in order to use a login.",
  });
}

/** Each is a line of standard input, which a terminal does not echo. */
async function giveSecrets(server: McpServer, context: LaunchContext, scope: McpScope): Promise<void> {
  using input = createInterface({ input: process.stdin, terminal: isTerminal(0) });
  const lines = input[Symbol.asyncIterator]();
  await obtainSecrets(server, context, {
    ...scope,
    async askSecret({ question }) {
      tell(printable(question));
      return (await lines.next()).value;
    },
  });
}

async function loginState(server: McpServer, context: LaunchContext, scope: McpScope): Promise<string> {
  const names = secretNames(server);
  if (names.length === 0 && !usesOAuth(server)) return server.transport === "stdio" ? "-" : "header";
  try {
    const { login, secrets, isPersonal } = await readAccess(server, context, scope);
    if (!login && (names.length === 0 || secrets.size < names.length)) return "none";
    return isPersonal ? "logged in" : "logged in, shared";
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
    const context = contextOf(resolved, values);
    const describing = resolved.mcpServers.map(async (server) => {
      const shown = withoutSecrets(server);
      const target = shown.transport === "stdio" ? [shown.command, ...shown.args].join(" ") : shown.url;
      const { name, transport, optional, shared = false } = server;
      return {
        name,
        transport,
        optional,
        shared,
        login: await loginState(server, context, scopeOf(values)),
        target,
      };
    });
    const rows = await Promise.all(describing);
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
  description: "Log in to a server with OAuth, or give it your secrets",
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
    const server = requireServer(resolved, values.server);
    if (values.shared && (values.user !== OPERATOR || !usesOAuth(server))) {
      throw usageError("--shared lends only the operator's own OAuth login");
    }
    // The entry's variables are about to be sent to its URL.
    await askConsent(resolved, { trust: values.trust, stored: values });
    const context = contextOf(resolved, values);
    if (!usesOAuth(server)) {
      await giveSecrets(server, context, scopeOf(values));
      return print(printable(`Stored the secrets for "${values.server}".`));
    }
    const { logIn } = await import("../../mcp/logins/authorize.ts");
    await logIn(server, context, scopeOf(values), {
      clientId: values["client-id"],
      // Not a flag, which other users of the machine could read.
      clientSecret: context.env.AB_MCP_CLIENT_SECRET,
      scope: values.scope,
      shared: values.shared,
      port: values.port,
      async visit({ href }) {
        tell(`Open this page to log in:\n${href}`);
        if (!values["no-open"] && isTerminal(2)) openBrowser(href);
        return undefined;
      },
    });
    print(printable(`Logged in to "${server.name}"${values.shared ? ", for all users" : ""}.`));
  },
});

const logout = command({
  name: "logout",
  description: "Delete the stored login or secrets of a server",
  flags: { ...SERVER_FLAG, ...SHARED_FLAGS },
  async run(values) {
    const { resolved } = await requireBundle(values.bundle);
    const server = requireServer(resolved, values.server);
    const removals = await logOut(server, contextOf(resolved, values), scopeOf(values));
    for (const { warning } of removals) if (warning) log("warn", warning);
    print(
      printable(
        removals.length > 0 ? `Logged out of "${server.name}".` : `There is no login for "${server.name}".`,
      ),
    );
  },
});

export default {
  meta: { name: "mcp", description: "See a bundle's MCP servers, and log in to them" },
  subCommands: { list, login, logout },
} satisfies Command;
