// One request to an address that has been checked.
import { isIP } from "node:net";
import { getProxyForUrl } from "proxy-from-env";
import { VERSION } from "../../../system/self.ts";
import { describeError, Failure } from "../../../wire/failure.ts";
import { isListed, isPublicAddress } from "./addresses.ts";

export interface DownloadOptions {
  /** Hosts that may be reached although they are not public. */
  allowed: string[];
  signal: AbortSignal;
  lookUp?(host: string): Promise<string[]>;
}

const HEADERS = {
  "user-agent": `agent-bundle/${VERSION}`,
  accept: "text/markdown, text/html;q=0.9, */*;q=0.8",
};

async function systemLookUp(host: string): Promise<string[]> {
  const answers = await Bun.dns.lookup(host, { backend: "system" });
  return [...new Set(answers.map(({ address }) => address))];
}

/** Connects to the address itself, so that a second DNS answer cannot lead anywhere else. */
function requestAt(url: URL, address: string, signal: AbortSignal): Promise<Response> {
  const pinned = new URL(url);
  pinned.hostname = isIP(address) === 6 ? `[${address}]` : address;
  const tls = pinned.hostname === url.hostname ? undefined : { serverName: url.hostname };
  return fetch(pinned, {
    headers: { ...HEADERS, host: url.host },
    tls,
    proxy: false,
    redirect: "manual",
    signal,
  });
}

/** Follows no redirect: the caller comes back with the new address. */
export async function download(
  url: URL,
  { allowed, signal, lookUp = systemLookUp }: DownloadOptions,
): Promise<Response> {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const proxy = getProxyForUrl(url.href);
  const addresses = isIP(host) ? [host] : await lookUp(host).catch(() => []);
  const inner = addresses.find((address) => !isPublicAddress(address));
  if (inner && !isListed(allowed, url)) {
    throw new Failure("FETCH_REFUSED", `${url.host} was not fetched, because it is not a public address.`, {
      hint: `The operator can permit it with --allow-fetch ${url.host}.`,
    });
  }
  // Behind a proxy, names often resolve only there, and what it lets through is its operator's choice.
  if (proxy) return fetch(url, { headers: HEADERS, proxy, redirect: "manual", signal });

  let problem = "its name could not be resolved";
  for (const address of addresses) {
    try {
      return await requestAt(url, address, signal);
    } catch (error) {
      signal.throwIfAborted();
      problem = describeError(error);
    }
  }
  throw new Failure("FETCH_FAILED", `${url.host} could not be reached: ${problem}`);
}
