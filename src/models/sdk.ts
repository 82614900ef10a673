// How a vendor's client is set up, and how a request is sent through it.
import { readAtMost } from "../system/streams.ts";
import { LONGEST_TIMER_MS } from "../system/waiting.ts";
import type { Endpoint, Post } from "./format.ts";
import type { Tap } from "./model.ts";

/** `JSON.stringify` escapes a surrogate only if it stands alone, and the services refuse those. */
function serialize(body: object): string {
  const json = JSON.stringify(body);
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\(?:\\|ud[89a-f]\w\w)/g, (found) => (found === "\\\\" ? found : "\\ufffd"));
}

const MAX_ERROR_BYTES = 2 ** 20;

/** The clients would read an error's body whatever its size. */
async function send(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, { ...init, timeout: false });
  if (response.status < 400) return response;
  const { bytes } = await readAtMost(response.body, MAX_ERROR_BYTES);
  return new Response(bytes.toString(), response);
}

/** The clients hand a request's `fetchOptions` on to `fetch`. */
interface FetchOptions {
  redirect: "follow" | "manual";
  watched?: { tap: Tap; secrets: Set<string> };
}

function sendWatched(
  url: string | URL | Request,
  options?: RequestInit & Partial<FetchOptions>,
): Promise<Response> {
  if (!options?.watched) return send(url, options);
  const { watched, ...init } = options;
  const outgoing = { url: String(url), headers: new Headers(init.headers), body: String(init.body) };
  return watched.tap({ ...outgoing, secrets: watched.secrets }, () => send(url, init));
}

interface ClientOptions {
  fetch(url: string | URL | Request, init?: RequestInit): Promise<Response>;
  maxRetries: number;
  timeout: number;
  logLevel: "off";
}

/** Retries and deadlines are ours, because they have to cover the stream as well as the request. */
export const CLIENT_OPTIONS: ClientOptions = {
  fetch: sendWatched,
  maxRetries: 0,
  timeout: LONGEST_TIMER_MS,
  logLevel: "off",
};

/** Null removes a header that the client would set. */
export type RequestHeaders = Record<string, string | null>;

/** A list, to which both a format and the operator may add. */
const BETAS = "anthropic-beta";

interface RequestOptions {
  body: string;
  headers: RequestHeaders;
  signal: AbortSignal;
  stream: true;
  fetchOptions: FetchOptions;
}

/** What Anthropic's and OpenAI's clients have in common. */
interface Client {
  post(path: string, options: RequestOptions): { asResponse(): Promise<Response> };
}

export function poster(client: Client, path: string, endpoint: Endpoint, own: RequestHeaders = {}): Post {
  // This drops ANTHROPIC_CUSTOM_HEADERS and OPENAI_CUSTOM_HEADERS, which may hold the token of another
  // program's gateway. The clients read them from the process, and would send them to every provider.
  (client as Client & { _options: { defaultHeaders?: unknown } })._options.defaultHeaders = undefined;
  const added = { ...own, ...endpoint.headers };
  // A redirect to another host drops `authorization`, but would take any other secret header along.
  const redirect = Object.values(added).some(Boolean) ? "manual" : "follow";
  return (body, signal, { headers: needed, tap }) => {
    const fetchOptions: FetchOptions = { redirect, watched: tap && { tap, secrets: endpoint.secrets } };
    const headers: RequestHeaders = { "content-type": "application/json", ...needed, ...added };
    if (needed?.[BETAS] && added[BETAS]) headers[BETAS] = `${needed[BETAS]},${added[BETAS]}`;
    return client
      .post(path, { body: serialize(body), headers, signal, stream: true, fetchOptions })
      .asResponse();
  };
}
