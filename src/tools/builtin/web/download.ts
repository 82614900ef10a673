// One request to an address that has been checked.
import { isIP } from "node:net";
import { getProxyForUrl } from "proxy-from-env";
import { checkedAddresses, type LookUp } from "../../../system/addresses.ts";
import { endpointOf } from "../../../system/host-list.ts";
import { VERSION } from "../../../system/self.ts";
import { describeError, Failure } from "../../../wire/failure.ts";

export interface DownloadOptions {
  /** Hosts that may be reached although they are not public. */
  allowed: string[];
  signal: AbortSignal;
  lookUp?: LookUp;
}

const HEADERS = {
  "user-agent": `agent-bundle/${VERSION}`,
  accept: "text/markdown, text/html;q=0.9, */*;q=0.8",
};

/** Connects to the address itself, which is the one that was checked. */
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
export async function download(url: URL, { allowed, signal, lookUp }: DownloadOptions): Promise<Response> {
  const proxy = getProxyForUrl(url.href);
  // People paste a URL for a host.
  const hosts = allowed.map((entry) => entry.trim().replace(/^https?:\/\/|\/$/gi, ""));
  const addresses = await checkedAddresses(endpointOf(url), hosts, lookUp);
  if (!addresses) {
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
