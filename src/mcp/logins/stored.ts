// An OAuth login as it is stored, and the files in which version 0.1 kept them.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type {
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from "@modelcontextprotocol/client";
import type { CredentialKey, Credentials } from "../../system/credentials.ts";
import { sha256 } from "../../system/ids.ts";
import { Failure } from "../../wire/failure.ts";
import { isRecord, parseOrKeep } from "../../wire/json.ts";

export interface Grant {
  client: StoredOAuthClientInformation;
  tokens: StoredOAuthTokens;
  /** Where the tokens came from. They are refreshed there, whatever the server says later. */
  discovery: OAuthDiscoveryState;
}

export interface Login {
  /** New with each login, and the same after a renewal. */
  id: string;
  grant: Grant;
  /** The permissions that the server has asked for, which the next login requests. */
  scope?: string;
  /** True if the operator has lent it to all users. */
  shared?: boolean;
}

export const loginFile = (home: string, bundle: string, url: string): string =>
  join(home, "mcp-logins", `${sha256(JSON.stringify([bundle, url]))}.json`);

/** Moves a login from its file into the store. Of several processes, one does. */
export async function importLogin(credentials: Credentials, key: CredentialKey, path: string): Promise<void> {
  await credentials.exclusively(key, async () => {
    if (!existsSync(path)) return;
    const file = parseOrKeep(readFileSync(path, "utf8"));
    if (!isRecord(file) || file.version !== 1) {
      throw new Failure("MCP_LOGIN_FILE", "the stored login cannot be read: it is not JSON of version 1", {
        hint: `Delete ${path}, then run \`ab mcp login\` again.`,
      });
    }
    const { grant, scope, shared } = file;
    if (grant && !(await credentials.read(key)))
      await credentials.save(key, { id: "file", grant, scope, shared });
    rmSync(path);
  });
}
