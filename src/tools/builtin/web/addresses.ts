// Which addresses `fetch` may connect to.
import ipaddr from "ipaddr.js";

/** All of IPv6 that is handed out for use on the internet. */
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

/** Only the ranges known to be public pass, so the many ways of wrapping IPv4 in IPv6 need no list. */
export function isPublicAddress(text: string): boolean {
  if (!ipaddr.isValid(text)) return false;
  const address = ipaddr.process(text);
  return address.range() === "unicast" && (address.kind() === "ipv4" || address.match(GLOBAL_IPV6));
}

const portOf = (url: URL): string => url.port || (url.protocol === "https:" ? "443" : "80");

/** Whether the operator's list, of hosts with or without a port, names this URL's host. */
export function isListed(allowed: string[], url: URL): boolean {
  return allowed.some((entry) => {
    const host = entry
      .trim()
      .toLowerCase()
      .replace(/^https?:\/\/|\/$/g, "");
    return [url.hostname, `${url.hostname}:${portOf(url)}`].includes(
      ipaddr.IPv6.isValid(host) ? `[${host}]` : host,
    );
  });
}
