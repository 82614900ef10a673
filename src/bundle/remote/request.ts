// HTTP for downloads and registries. Redirects are followed here, so that a credential stays with its origin.
import { isLoopback } from "../../system/host-list.ts";
import { VERSION } from "../../system/self.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import { isEncryptedOrLocal, type Login } from "./address.ts";

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
export const ANSWER_SECONDS = 20;

export interface Outgoing {
  method?: "GET" | "HEAD" | "POST" | "PUT";
  headers?: Record<string, string>;
  authorization?: string;
  body?: Blob | string;
}

export const basic = ({ username, password }: Login): string =>
  `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;

/** A copy in the cache may stand in after this failure, and after no other. */
export const unreachable = (host: string, problem: string, cause?: unknown): Failure =>
  new Failure("UNREACHABLE", `${host} cannot be reached: ${problem}`, { cause });

/** Where a server sends us next. Only a server on this machine may name an address there, or one without TLS. */
export function nextUrl(location: string, from: URL): URL {
  const url = URL.parse(location, from.href);
  const isWeb = url && /^https?:$/.test(url.protocol) && isEncryptedOrLocal(url);
  if (isWeb && (isLoopback(from.hostname) || !isLoopback(url.hostname))) {
    return Object.assign(url, { username: "", password: "" });
  }
  const target = url ? `${url.protocol}//${url.host}` : "no address";
  throw new Failure("DOWNLOAD_FAILED", `${from.host} leads to ${target}, which is not a remote HTTPS server`);
}

/** Gives the answer at the end of the redirects, whatever its status, unless that says that the server is down. */
export async function send(start: URL, outgoing: Outgoing = {}): Promise<Response> {
  let url = start;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const isHome = url.origin === start.origin;
    // A body may be a token, or a private bundle.
    if (!isHome && outgoing.body) {
      throw new Failure("DOWNLOAD_FAILED", `${start.host} redirects an upload or a login to ${url.host}`);
    }
    const response = await sendOnce(url, isHome ? outgoing : { ...outgoing, authorization: undefined });
    const location = REDIRECTS.includes(response.status) && response.headers.get("location");
    const isDown = response.status >= 500 || response.status === 429;
    if (!location && !isDown) return response;
    await response.body?.cancel();
    if (!location) throw unreachable(url.host, `it answers ${statusOf(response)}`);
    url = nextUrl(location, url);
  }
  throw new Failure("DOWNLOAD_FAILED", `${start.host} redirects more than ${MAX_REDIRECTS} times`);
}

export const statusOf = ({ status, statusText }: Response): string => `${status} ${statusText}`.trim();

async function sendOnce(url: URL, { method, headers, authorization, body }: Outgoing): Promise<Response> {
  const silence = new AbortController();
  // An upload takes as long as it takes.
  const timer = body instanceof Blob ? undefined : setTimeout(() => silence.abort(), ANSWER_SECONDS * 1000);
  try {
    return await fetch(url, {
      method,
      body,
      headers: {
        "user-agent": `agent-bundle/${VERSION}`,
        // A digest is that of the bytes as they are stored.
        "accept-encoding": "identity",
        ...headers,
        ...(authorization && { authorization }),
      },
      decompress: false,
      redirect: "manual",
      signal: silence.signal,
      // A proxy would read what is meant for this machine alone.
      ...(isLoopback(url.hostname) && { proxy: false }),
    });
  } catch (cause) {
    if (silence.signal.aborted) throw unreachable(url.host, `no answer in ${ANSWER_SECONDS} seconds`);
    const { code = "" } = cause as { code?: string };
    if (!/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code))
      throw unreachable(url.host, code || "no answer", cause);
    const hint = "To trust a company's certificate authority, name its file in NODE_EXTRA_CA_CERTS.";
    const problem = describeError(cause).replaceAll(url.href, url.host);
    throw new Failure("DOWNLOAD_FAILED", `the certificate of ${url.host} is not trusted: ${problem}`, {
      hint,
    });
  } finally {
    clearTimeout(timer);
  }
}
