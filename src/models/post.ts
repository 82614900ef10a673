// How a request reaches a model's service. Retries and deadlines are the caller's, since they cover the stream too.
import { VERSION } from "../system/self.ts";
import { readAtMost } from "../system/streams.ts";
import { parseOrKeep } from "../wire/json.ts";
import type { Endpoint, Post } from "./format.ts";
import type { Tap } from "./model.ts";
import { ServiceError } from "./service-error.ts";

const MAX_ERROR_BYTES = 2 ** 20;

/** A list, to which both a format and the operator may add. */
const BETAS = "anthropic-beta";

/** Names are in lower case. Null removes a header that would be set otherwise. */
export type RequestHeaders = Record<string, string | null>;

interface FetchOptions {
  redirect: "follow" | "manual";
  watched?: { tap: Tap; secrets: Set<string> };
}

interface Outgoing {
  body: string;
  headers: RequestHeaders;
  signal: AbortSignal;
  fetchOptions: FetchOptions;
}

/** `JSON.stringify` escapes a surrogate only if it stands alone, and the services refuse those. */
function serialize(body: object): string {
  const json = JSON.stringify(body);
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\(?:\\|ud[89a-f]\w\w)/g, (found) => (found === "\\\\" ? found : "\\ufffd"));
}

/** An error's body is cut to size. */
async function send(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, { ...init, timeout: false });
  if (response.ok) return response;
  const { bytes } = await readAtMost(response.body, MAX_ERROR_BYTES);
  return new Response(bytes.toString(), response);
}

export function sendWatched(
  url: string | URL | Request,
  options?: RequestInit & Pick<FetchOptions, "watched">,
): Promise<Response> {
  if (!options?.watched) return send(url, options);
  const { watched, ...init } = options;
  const outgoing = { url: String(url), headers: new Headers(init.headers), body: String(init.body) };
  return watched.tap({ ...outgoing, secrets: watched.secrets }, () => send(url, init));
}

/** Completes each request with the format's and the operator's headers, and hands it to `deliver`. */
export function postThrough(
  deliver: (request: Outgoing) => Promise<Response>,
  endpoint: Endpoint,
  own: RequestHeaders = {},
): Post {
  const added = { ...own, ...endpoint.headers };
  // A redirect to another host drops `authorization`, but would take any other secret header along.
  const redirect = Object.values(added).some(Boolean) ? "manual" : "follow";
  return (body, signal, { headers: needed, tap }) => {
    const fetchOptions: FetchOptions = { redirect, watched: tap && { tap, secrets: endpoint.secrets } };
    const headers: RequestHeaders = { "content-type": "application/json", ...needed, ...added };
    if (needed?.[BETAS] && added[BETAS]) headers[BETAS] = `${needed[BETAS]},${added[BETAS]}`;
    return deliver({ body: serialize(body), headers, signal, fetchOptions });
  };
}

/**
 * Posts to `path` below the endpoint's address. `own` and the operator's headers replace the `usual` ones and the key.
 * The vendors' clients would send the same, but take a tenth of a one-shot run to load and of a turn to run.
 */
export function postTo(endpoint: Endpoint, path: string, own?: RequestHeaders, usual?: RequestHeaders): Post {
  const url = new URL(endpoint.url);
  url.pathname = url.pathname.replace(/\/$/, "") + path;
  const { href } = url;
  const defaults = {
    accept: "application/json",
    "user-agent": `agent-bundle/${VERSION}`,
    authorization: endpoint.key && `Bearer ${endpoint.key}`,
    ...usual,
  };

  async function deliver({ body, headers: given, signal, fetchOptions }: Outgoing): Promise<Response> {
    const headers: Record<string, string> = {};
    for (const [name, value] of Object.entries({ ...defaults, ...given })) if (value) headers[name] = value;
    const response = await sendWatched(href, { method: "POST", body, headers, signal, ...fetchOptions });
    if (response.ok) return response;
    const { status, headers: answered } = response;
    const complaint = parseOrKeep((await response.text()) || "no body");
    throw Object.assign(new ServiceError(complaint), { status, headers: answered });
  }
  return postThrough(deliver, endpoint, own);
}
