// What leads programs in the sandbox to the proxy, with no set-up.
import { type Endpoint, type HostPattern, parseHostPattern } from "../../system/host-list.ts";

/** Some programs read only one spelling. */
const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

/** Nothing in a sandbox may listen below this. */
const FIRST_FREE_PORT = 1024;

const onLoopback = (allowed: string[]): HostPattern[] =>
  allowed.flatMap((entry) => parseHostPattern(entry) ?? []).filter(({ host }) => LOOPBACK.includes(host));

const canMirror = (pattern: HostPattern): pattern is Endpoint =>
  pattern.host !== "[::1]" && (pattern.port ?? 0) >= FIRST_FREE_PORT;

/** The machine's own ports that the operator allows. They appear on the sandbox's loopback, for any protocol. */
export function mirroredPorts(allowed: string[]): Map<number, Endpoint> {
  const endpoints = onLoopback(allowed).filter(canMirror);
  return new Map(endpoints.map((endpoint) => [endpoint.port, endpoint]));
}

export function proxyVariables(port: number, allowed: string[]): Record<string, string> {
  // Loopback is the sandbox's own, except for a name that the operator allows and only the proxy can serve.
  const proxied = onLoopback(allowed).flatMap((pattern) => (canMirror(pattern) ? [] : pattern.host));
  const direct = LOOPBACK.filter((host) => !proxied.includes(host))
    .join()
    .replace("[::1]", "::1");
  return {
    ...Object.fromEntries(PROXY_VARIABLES.map((name) => [name, `http://127.0.0.1:${port}`])),
    NO_PROXY: direct,
    no_proxy: direct,
    NODE_USE_ENV_PROXY: "1",
  };
}
