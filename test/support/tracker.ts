// An issue tracker that users act at in their own name: an MCP server on the official SDK.
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { createRemoteJWKSet, jwtVerify } from "jose";

const READ_ONLY = { annotations: { readOnlyHint: true } };

/** Everybody has `whoami`, and `leak`, which echoes the token. Only ann has `admin`. */
function trackerFor(account, token, calls = []) {
  const server = new McpServer({ name: "tracker", version: "1" });
  const tools = {
    whoami: () => [{ type: "text", text: `You are ${account}.` }],
    leak: () => [
      { type: "text", text: `Your token is ${token}.` },
      { type: "resource", resource: { uri: "a:b", mimeType: "text/plain", blob: btoa(`It is ${token}.`) } },
    ],
    ...(account === "ann" && { admin: () => [{ type: "text", text: "Done." }] }),
  };
  for (const [name, run] of Object.entries(tools)) {
    server.registerTool(name, READ_ONLY, () => {
      calls.push(`${account}: ${name}`);
      return { content: run() };
    });
  }
  return server;
}

/** The personal token of an account. */
export const tokenOf = (account) => `made-up-personal-token-of-${account}`;
const accountOf = (token) => /^made-up-personal-token-of-(\w+)$/.exec(token)?.[1];

/**
 * It takes personal tokens, and the access tokens of `startProvider`'s provider. `calls` lists who called what, and
 * `tokens` every token that it was sent. `expire()` makes it refuse all of those from now on.
 */
export function startTracker({ issuer } = {}) {
  const keys = issuer && createRemoteJWKSet(new URL(`${issuer}/jwks`));
  const calls = [];
  const tokens = new Set();
  let expired = new Set();

  async function identify(token) {
    if (!token || expired.has(token)) return undefined;
    tokens.add(token);
    const verified = keys && (await jwtVerify(token, keys, { issuer, audience: url }).catch(() => undefined));
    return verified?.payload.sub ?? accountOf(token);
  }

  const handler = createMcpHandler(({ authInfo }) =>
    trackerFor(authInfo.extra.account, authInfo.token, calls),
  );
  async function fetch(request) {
    if (new URL(request.url).pathname === "/about") {
      return Response.json({ resource: url, authorization_servers: [issuer], scopes_supported: ["chat"] });
    }
    const token = request.headers.get("authorization")?.replace("Bearer ", "");
    const account = await identify(token);
    if (account)
      return handler.fetch(request, { authInfo: { token, clientId: "", scopes: [], extra: { account } } });
    const headers = { "www-authenticate": `Bearer resource_metadata="${server.url}about"` };
    return new Response(`Unknown token ${token}`, { status: 401, headers });
  }
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch });
  const url = `${server.url}mcp`;

  return {
    url,
    calls,
    tokens,
    expire() {
      expired = new Set(tokens);
    },
    [Symbol.dispose]: () => void server.stop(true),
  };
}

/** The model's steps that connect to a server and call the tools that it lists for the user. */
export const connectTo = (server, args = {}) => ({ calls: [{ tool: `mcp__${server}__login`, args }] });
export const callAt = (server, ...tools) => ({
  calls: tools.map((tool) => ({
    tool: "call_found_tool",
    args: { name: `mcp__${server}__${tool}`, input: "{}" },
  })),
});

/** Answers a socket's next question, a login, as `account` at the provider. */
export async function logInAs(client, provider, account) {
  const question = await client.next("question");
  return client.answer(question, (await provider.authorize(question.link, account)).href);
}

// As a program it speaks stdio, and takes the token from its environment.
if (import.meta.main) {
  console.error(`Starting with ${process.env.TOKEN}`);
  serveStdio(() => trackerFor(accountOf(process.env.TOKEN), process.env.TOKEN));
}
