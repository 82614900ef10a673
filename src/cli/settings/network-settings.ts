// The operator's flags for the sandbox's network.
import type { NetworkGrants } from "../../sandbox/network/types.ts";
import { HOST_SYNTAX, isListed, isPort, parseHostPattern } from "../../system/host-list.ts";
import { usageError } from "../flags.ts";
import type { RunValues } from "./run-flags.ts";

export function networkGrants({ "allow-net": allowed, publish }: RunValues): NetworkGrants {
  const stray = allowed.find((entry) => !parseHostPattern(entry));
  if (stray !== undefined) {
    throw usageError(`--allow-net: "${stray}" is not a host`, `Without a scheme or path, ${HOST_SYNTAX}.`);
  }
  const withPorts = allowed.filter((entry) => parseHostPattern(entry)?.port);
  const published = publish.map((text) => {
    const port = Number(text);
    if (!/^\d+$/.test(text) || !isPort(port)) {
      throw usageError(`--publish must be a port from 1 to 65535, not "${text}"`);
    }
    // Each side would pass a connection to the other, without end.
    if (["localhost", "127.0.0.1"].some((host) => isListed(withPorts, { host, port }))) {
      throw usageError(`--publish and --allow-net both name port ${port} on loopback`, "Keep one.");
    }
    return port;
  });
  return { allowed, published: [...new Set(published)] };
}
