// Gets from a user what a server needs of them: their secrets, or an OAuth login.
import type { McpServer } from "../../bundle/types.ts";
import { secretNames } from "../../bundle/variables.ts";
import { type Asker, askForSecret, askOnce } from "../../system/credentials.ts";
import { Failure } from "../../wire/failure.ts";
import type { McpScope } from "../types.ts";
import { keyOf, type LaunchContext, readAccess, urlOf, usesOAuth } from "./access.ts";

function describe(entry: McpServer, context: LaunchContext, scope: McpScope): string {
  const where = entry.transport === "stdio" ? "" : ` at ${urlOf(entry, context, scope).host}`;
  return `MCP server "${entry.name}"${where}`;
}

/** Asks for those that are missing. If none is, the server has refused them, and all are asked for. */
export async function obtainSecrets(
  entry: McpServer,
  context: LaunchContext,
  caller: McpScope & Asker,
): Promise<void> {
  const { secrets } = await readAccess(entry, context, caller);
  const names = secretNames(entry);
  const missing = names.filter((name) => !secrets.has(name));
  const key = keyOf(entry, context, caller);
  for (const name of missing.length > 0 ? missing : names) {
    await askForSecret(
      await context.credentials(),
      { ...key, name },
      `The ${describe(entry, context, caller)}`,
      caller,
    );
  }
}

/**
 * The address that the browser comes back to is the answer to a question. Only the session's own user can give
 * that, on any replica and only once, so a link or an address that reaches somebody else logs nobody in.
 */
export async function obtain(
  entry: McpServer,
  context: LaunchContext,
  caller: McpScope & Asker,
  redirectUrl?: string,
): Promise<void> {
  if (secretNames(entry).length > 0) return obtainSecrets(entry, context, caller);
  if (!usesOAuth(entry)) throw new Failure("MCP_FAILED", "it has no login");
  const { logIn } = await import("./authorize.ts");
  async function visit({ href: link }: URL, done: AbortSignal): Promise<string> {
    const question = `Log in to the ${describe(entry, context, caller)}, so that the agent can act as you there.`;
    const address = await caller.askSecret?.({ question, link }, done);
    if (!address) throw new Failure("MCP_FAILED", "the user did not log in");
    return address;
  }
  await askOnce(caller, keyOf(entry, context, caller), () =>
    logIn(entry, context, caller, { redirectUrl, visit }),
  );
}
