// Checks the flags that decide who can reach the server.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseHost } from "../../../http/guards.ts";
import type { ServerOptions } from "../../../serve/server.ts";
import { abHome } from "../../../system/environment.ts";
import { isLoopback } from "../../../system/host-list.ts";
import { newToken } from "../../../system/ids.ts";
import { createPrivateFile } from "../../../system/private-files.ts";
import { usageError } from "../../flags.ts";
import { chatPages } from "../../pages.ts";
import type { ServeValues } from "./flags.ts";
import { jwtOptions, oidcOptions } from "./identity.ts";

export function serverOptions(flags: ServeValues): ServerOptions {
  const { host, port } = flags;
  if (port > 65_535) throw usageError(`--port must be at most 65535, not ${port}`);
  if (!isLoopback(host) && !flags["allow-remote"]) {
    throw usageError(
      `--host ${host} can be reached from other machines`,
      "Add --allow-remote if you mean that.",
    );
  }
  const publicUrl = flags["public-url"] === undefined ? undefined : checkedUrl(flags["public-url"]);
  // A listed Host means that a proxy brings other machines' requests to loopback.
  const isProxied = flags["allow-host"].length > 0 || (publicUrl && !isLoopback(publicUrl.hostname));
  if (flags["no-auth"] && (!isLoopback(host) || isProxied)) {
    throw usageError("--no-auth is only for a server that no other machine can reach");
  }
  if (flags["no-auth"] && flags.token !== undefined) {
    throw usageError("--no-auth and --token contradict each other");
  }
  if (flags.token !== undefined && !/^[!-~]+$/.test(flags.token)) {
    throw usageError("--token must be printable ASCII without spaces, and not empty");
  }
  return {
    host,
    port,
    publicUrl,
    allowHosts: flags["allow-host"].map(checkedHost),
    allowOrigins: flags["allow-origin"].map(checkedOrigin),
    maxConnections: flags["max-connections"],
    pages: chatPages,
    jwt: jwtOptions(flags),
    oidc: oidcOptions(flags, publicUrl),
    operatorToken: flags["no-auth"] ? undefined : (flags.token ?? keptToken()),
  };
}

/** With a final slash. */
function checkedUrl(text: string): URL {
  const url = URL.parse(text);
  const isPlain = url && /^https?:$/.test(url.protocol) && url.href === url.origin + url.pathname;
  if (isPlain && /^(\/[\w.~-]+)*\/?$/.test(url.pathname)) return new URL(url.href.replace(/\/?$/, "/"));
  throw usageError(
    `--public-url takes an address such as https://example.com/team/, not "${text}"`,
    "Its path may hold letters, digits and . _ ~ -. It has no user, query or fragment.",
  );
}

function checkedHost(name: string): string {
  if (parseHost(name)) return name;
  throw usageError(`--allow-host takes a name such as agents.example.com, not "${name}"`);
}

/** As a browser writes it. Desktop shells have schemes of their own, such as `tauri://localhost`. */
function checkedOrigin(origin: string): string {
  const url = URL.parse(origin);
  if (url?.host && url.pathname.length <= 1 && !origin.includes("*")) return `${url.protocol}//${url.host}`;
  throw usageError(`--allow-origin takes one origin such as https://chat.example.com, not "${origin}"`);
}

function keptToken(): string {
  const path = join(abHome(process.env), "operator-token");
  if (!existsSync(path)) createPrivateFile(path, `${newToken()}\n`);
  const token = readFileSync(path, "utf8").trim();
  if (token) return token;
  throw usageError(`${path} is empty`, "Delete it, and a new token is made.");
}
