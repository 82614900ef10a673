// OAuth logins on disk: one owner-only file for each bundle and URL.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type {
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from "@modelcontextprotocol/client";
import { sha256 } from "../system/ids.ts";
import { writePrivateFile } from "../system/private-files.ts";
import { describeError, Failure } from "../wire/failure.ts";

const VERSION = 1;

export interface Grant {
  client: StoredOAuthClientInformation;
  tokens: StoredOAuthTokens;
  /** Where the tokens came from. They are refreshed there, whatever the server says later. */
  discovery: OAuthDiscoveryState;
}

export interface Login {
  grant?: Grant;
  /** The permissions that the server has asked for, which the next login requests. */
  scope?: string;
  /** True if the operator has lent it to all users. */
  shared?: boolean;
}

export interface LoginFile {
  readonly path: string;
  read(): Login;
  write(login: Login): void;
  /** False if there was none. */
  remove(): boolean;
}

/** The URL is only hashed, since it may hold the value of a variable. */
export function loginFile(home: string, bundle: string, url: URL): LoginFile {
  const path = join(home, "mcp-logins", `${sha256(JSON.stringify([bundle, url.href]))}.json`);
  const unreadable = (reason: string): Failure =>
    new Failure("MCP_LOGIN_FILE", `the stored login cannot be read: ${reason}`, {
      hint: `Delete ${path}, then run \`ab mcp login\` again.`,
    });
  return {
    path,
    read() {
      if (!existsSync(path)) return {};
      let stored: Login & { version?: unknown };
      try {
        stored = { ...JSON.parse(readFileSync(path, "utf8")) };
      } catch (error) {
        throw unreadable(error instanceof SyntaxError ? "it is not JSON" : describeError(error));
      }
      if (stored.version !== VERSION) throw unreadable(`it has version ${stored.version}, not ${VERSION}`);
      return { grant: stored.grant, scope: stored.scope, shared: stored.shared === true };
    },
    write: (login) => writePrivateFile(path, JSON.stringify({ version: VERSION, ...login })),
    remove() {
      const existed = existsSync(path);
      rmSync(path, { force: true });
      return existed;
    },
  };
}
