// One entry of mcp.json, in any of the spellings that people paste.

import type { Static } from "@sinclair/typebox";
import { isRecord, mapValues } from "../../wire/json.ts";
import { didYouMean } from "../../wire/text.ts";
import { type Fault, findFaults } from "../read/fields.ts";
import { ServerEntry } from "../schemas.ts";
import type { McpServer, RemoteServer } from "../types.ts";
import { secretNames, variablesIn } from "../variables.ts";
import { respell } from "./mcp-spellings.ts";

type Entry = Static<typeof ServerEntry>;

/** By spelling, in lowercase and without separators. */
const TRANSPORTS = new Map<string, McpServer["transport"]>([
  ["stdio", "stdio"],
  ["sse", "sse"],
  ["http", "streamable-http"],
  ["streamablehttp", "streamable-http"],
]);

/** What would keep `entry` from being used, as sentences. Empty if nothing would. */
export function validateMcpServerConfig(entry: unknown): string[] {
  const { server, faults } = parseServer(entry);
  return server ? [] : faults.filter(({ kind }) => kind !== "unknown-key").map(({ message }) => message);
}

/** No server comes of an entry that is disabled or unusable. `key` is its name in a map. */
export function parseServer(written: unknown, key?: string): { server?: McpServer; faults: Fault[] } {
  if (!isRecord(written)) return { faults: [skipped(key, "it is not an object")] };
  const value = respell(written);
  if (value.enabled === false || value.disabled === true) return { faults: [] };
  const faults = findFaults(ServerEntry, value, () => false);
  if (faults.some(({ kind }) => kind === "invalid-value")) return { faults };

  const entry = value as Entry;
  const built = buildServer(entry, (key ?? entry.name)?.trim(), faults);
  if ("kind" in built) return { faults: [...faults, built] };
  const fault = misplacedSecret(built);
  return fault ? { faults: [...faults, fault] } : { server: built, faults };
}

/** A command line or a URL is seen by other processes and in logs, and must not be the user's to choose. */
function misplacedSecret(server: McpServer): Fault | undefined {
  const [name] = secretNames({
    ...server,
    ...(server.transport === "stdio" ? { env: {} } : { headers: {} }),
  });
  if (!name) return undefined;
  return { kind: "invalid-value", key: "", message: `\${user:${name}} may stand only in "headers" or "env"` };
}

/** Other programs' settings for OAuth are left out. */
function oauthOf({ oauth }: Entry): Pick<RemoteServer, "oauth"> {
  const known = Object.entries(oauth ?? {}).filter(([key]) =>
    ["clientId", "clientSecret", "scope"].includes(key),
  );
  return known.length > 0 ? { oauth: Object.fromEntries(known) } : {};
}

function buildServer(entry: Entry, name: string | undefined, faults: Fault[]): McpServer | Fault {
  if (!name) return skipped(name, 'it has no "name"');
  const labelKey = entry.transport === undefined ? "type" : "transport";
  const label = entry[labelKey];
  const transport = TRANSPORTS.get(label?.toLowerCase().replace(/[-_\s]/g, "") ?? "");
  if (label !== undefined && !transport) {
    const hint = didYouMean(label, ["stdio", "sse", "http", "streamable-http"]);
    const fault = skipped(name, `"${label}" is not stdio, sse or streamable-http`);
    return { ...fault, kind: "unknown-transport", key: labelKey, hint };
  }

  const { optional = false, shared, timeout, cwd } = entry;
  const command = entry.command?.trim();
  const url = (entry.url ?? entry.httpUrl ?? entry.serverUrl)?.trim();
  const common = { name, optional, ...(shared && { shared }), ...(timeout && { timeout }) };
  if (command) {
    if (url || (transport && transport !== "stdio")) {
      const message = `"${name}" has a "command", so it is a stdio server and runs on this machine`;
      faults.push({
        kind: "mislabelled-server",
        key: "command",
        message,
        hint: "a remote one has only a url",
      });
    }
    const args = entry.args?.map(String) ?? [];
    return { ...common, transport: "stdio", command, args, env: asTexts(entry.env), ...(cwd && { cwd }) };
  }

  if (transport === "stdio") return skipped(name, 'it has no "command"');
  if (!url) return skipped(name, transport ? 'it has no "url"' : 'it has no "command" or "url"');
  if (variablesIn(url).length === 0 && !/^https?:$/.test(URL.parse(url)?.protocol ?? "")) {
    return { ...skipped(name, "its url is not an http:// or https:// address"), key: "url" };
  }
  const implied = /\/sse\/?(\?|$)/.test(url) ? "sse" : "streamable-http";
  return {
    ...common,
    transport: transport ?? implied,
    url,
    headers: asTexts(entry.headers),
    ...oauthOf(entry),
  };
}

function skipped(name: string | undefined, reason: string): Fault {
  const message = `${name ? `the server "${name}"` : "this server"} is skipped: ${reason}`;
  return { kind: "incomplete-server", key: "", message };
}

function asTexts(table: Entry["env"] = {}): Record<string, string> {
  return mapValues(table, String);
}

/** Its name in a list for people, such as `docs (optional, shared)`. */
export function serverLabel(server: Pick<McpServer, "name" | "optional" | "shared">): string {
  const marks = (["optional", "shared"] as const).filter((mark) => server[mark]);
  return marks.length > 0 ? `${server.name} (${marks.join(", ")})` : server.name;
}
