// Which addresses `ab` may connect to on a model's behalf: for `fetch`, and for commands in the sandbox.
import ipaddr from "ipaddr.js";
import { type Endpoint, isListed } from "./host-list.ts";

/** All of IPv6 that is handed out for use on the internet. */
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

export type LookUp = (name: string) => Promise<string[]>;

/** Only the ranges known to be public pass, so the many ways of wrapping IPv4 in IPv6 need no list. */
export function isPublicAddress(text: string): boolean {
  if (!ipaddr.isValid(text)) return false;
  const address = ipaddr.process(text);
  return address.range() === "unicast" && (address.kind() === "ipv4" || address.match(GLOBAL_IPV6));
}

export const withoutBrackets = (host: string): string => host.replace(/^\[|\]$/g, "");

/** Undefined if the host is a name. */
export function literalAddress(host: string): string | undefined {
  const address = withoutBrackets(host);
  return ipaddr.isValid(address) ? address : undefined;
}

async function systemLookUp(name: string): Promise<string[]> {
  const answers = await Bun.dns.lookup(name, { backend: "system" });
  return [...new Set(answers.map(({ address }) => address))];
}

/**
 * The addresses to connect to, so that a second DNS answer cannot lead anywhere else. Empty if the name does not
 * resolve. Undefined if one is not public, unless the operator has `allowed` the host.
 */
export async function checkedAddresses(
  endpoint: Endpoint,
  allowed: string[],
  lookUp: LookUp = systemLookUp,
): Promise<string[] | undefined> {
  const literal = literalAddress(endpoint.host);
  const addresses = literal ? [literal] : await lookUp(endpoint.host).catch(() => []);
  return addresses.every(isPublicAddress) || isListed(allowed, endpoint) ? addresses : undefined;
}
