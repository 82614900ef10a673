// Lists of hosts, as sandbox.json, --allow-net and --allow-fetch have them.

export interface Endpoint {
  /** As a URL spells it: in lower case and ASCII, and an IPv6 address in brackets. */
  host: string;
  port: number;
}

/** `host` may start with `*.`, which stands for any subdomain. Without a port, it covers them all. */
export type HostPattern = Pick<Endpoint, "host"> & Partial<Endpoint>;

/** A name or address, bracketed or not, that can only mean this machine. */
export function isLoopback(host: string): boolean {
  return /^(localhost|::1|\[::1\]|(::ffff:)?127(\.\d{1,3}){3})$/i.test(host);
}

/** Whether nobody on the way can read or change a request: it is an HTTPS address, or an HTTP one on this machine. */
export function isSecureAddress(address: string): boolean {
  const url = URL.parse(address);
  return url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback(url.hostname));
}

export const HOST_SYNTAX = "write a name such as example.com, *.example.com or example.com:8443";

const PATTERN = /^(\*\.)?([\p{L}\p{M}\p{N}._-]+|\[[\da-f:.]+\])(?::([1-9]\d{0,4}))?$/iu;
const BARE_IPV6 = /^[\da-f]*:[\da-f]*:[\da-f:.]*$/i;
const MAX_NAME_LENGTH = 253;

export const isPort = (port: number): boolean => Number.isInteger(port) && port >= 1 && port <= 65_535;

export function parseHostPattern(text: string): HostPattern | undefined {
  const [, wildcard = "", name = "", port] = PATTERN.exec(BARE_IPV6.test(text) ? `[${text}]` : text) ?? [];
  // A URL gives one spelling to each name and address, `0x7f.1` included.
  const host = URL.parse(`http://${name}`)?.hostname.replace(/\.$/, "");
  if (!host || host.length > MAX_NAME_LENGTH || host.split(".").includes("")) return undefined;
  if (wildcard && /^\[|^[\d.]+$/.test(host)) return undefined;
  if (port === undefined) return { host: wildcard + host };
  return isPort(Number(port)) ? { host: wildcard + host, port: Number(port) } : undefined;
}

export const formatHost = ({ host, port }: HostPattern): string => (port ? `${host}:${port}` : host);

export const endpointOf = (url: URL): Endpoint => ({
  host: url.hostname.replace(/\.$/, ""),
  port: Number(url.port || (url.protocol === "https:" ? 443 : 80)),
});

export function isListed(list: string[], { host, port }: Endpoint): boolean {
  return list.map(parseHostPattern).some((pattern) => {
    if (!pattern || (pattern.port ?? port) !== port) return false;
    return pattern.host.startsWith("*.") ? host.endsWith(pattern.host.slice(1)) : host === pattern.host;
  });
}
