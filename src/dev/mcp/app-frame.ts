// Serves one App's page, under the content security policy that it declared.
import { newToken } from "../../system/ids.ts";
import type { AppPreview } from "../../wire/dev/apps.ts";

/** Being on an origin of its own is what makes `allow-same-origin`, which storage and workers need, safe. */
const SANDBOX = "allow-scripts allow-same-origin allow-forms";

const LISTS = ["connectDomains", "resourceDomains", "frameDomains", "baseUriDomains"] as const;

/** An origin, perhaps with a wildcard or a path. Anything else could add a keyword or a directive of its own. */
const SOURCE = /^((https?|wss?):\/\/)?(\*\.)?[a-z\d.-]+(:(\d+|\*))?(\/[\w./~%-]*)?$/i;

type Declared = Record<(typeof LISTS)[number], string[]>;

export interface AppFrame {
  attributes: AppPreview["frame"];
  csp: Declared;
  stop(): void;
}

function readDeclared(csp: unknown): Declared {
  const sourcesOf = (list: unknown): string[] =>
    Array.isArray(list) ? list.filter((source) => typeof source === "string" && SOURCE.test(source)) : [];
  return Object.fromEntries(LISTS.map((name) => [name, sourcesOf(Object(csp)[name])])) as Declared;
}

function policyOf(
  { connectDomains, resourceDomains, frameDomains, baseUriDomains }: Declared,
  parent: string,
): string {
  const assets = ["data:", "blob:", ...resourceDomains];
  const directives = {
    "default-src": [],
    "script-src": ["'unsafe-inline'", ...resourceDomains],
    "style-src": ["'unsafe-inline'", ...resourceDomains],
    "img-src": assets,
    "font-src": assets,
    "media-src": assets,
    "worker-src": ["blob:"],
    "connect-src": connectDomains,
    "frame-src": frameDomains,
    "base-uri": ["'self'", ...baseUriDomains],
    "form-action": [],
    "frame-ancestors": [parent],
    sandbox: [SANDBOX],
  };
  return Object.entries(directives)
    .map(([name, sources]) => `${name} ${sources.join(" ") || "'none'"}`)
    .join("; ");
}

export function serveFrame(html: string, declared: unknown, parent: string): AppFrame {
  const csp = readDeclared(declared);
  const path = `/${newToken()}`;
  const headers = {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": policyOf(csp, parent),
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
  };
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: ({ url }) =>
      url.endsWith(path) ? new Response(html, { headers }) : new Response(null, { status: 404 }),
  });
  const { origin } = server.url;
  return {
    attributes: { src: origin + path, origin, sandbox: SANDBOX },
    csp,
    stop: () => void server.stop(true),
  };
}
