// The company's proxy, if the operator's variables name one. Its address and password stay in `ab`.
import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { unescape as decode } from "node:querystring";
import type { Duplex } from "node:stream";
import { connect as connectSecurely } from "node:tls";
import { getProxyForUrl } from "proxy-from-env";
import { withoutBrackets } from "../../system/addresses.ts";
import { type Endpoint, endpointOf, formatHost } from "../../system/host-list.ts";
import { CONNECT_MS, whenOpen } from "./sockets.ts";

export interface Upstream {
  connect(client: Duplex): Promise<Socket>;
  /** Empty unless it takes a password. */
  credentials: { "proxy-authorization"?: string };
}

export function upstreamFor(scheme: "http" | "https", endpoint: Endpoint): Upstream | undefined {
  const address = getProxyForUrl(`${scheme}://${formatHost(endpoint)}`);
  return address ? upstreamAt(address) : undefined;
}

export function upstreamAt(address: string): Upstream {
  const url = URL.parse(address);
  // The address is left out, since it may hold a password.
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new Error("the operator's proxy is not an http or https URL");
  }
  const host = withoutBrackets(url.hostname);
  const { port } = endpointOf(url);
  const secret = Buffer.from(`${decode(url.username)}:${decode(url.password)}`).toString("base64");
  return {
    connect: (client) =>
      url.protocol === "https:"
        ? whenOpen(
            connectSecurely({ host, port, servername: isIP(host) ? "" : host }),
            "secureConnect",
            client,
          )
        : whenOpen(connect({ host, port }), "connect", client),
    credentials: url.username || url.password ? { "proxy-authorization": `Basic ${secret}` } : {},
  };
}

export const upstreamRefusal = ({ statusCode }: IncomingMessage): Error =>
  new Error(`the operator's proxy answered with HTTP ${statusCode}`);

export async function tunnelThrough(upstream: Upstream, endpoint: Endpoint, client: Duplex): Promise<Socket> {
  const socket = await upstream.connect(client);
  const path = formatHost(endpoint);
  const headers = { host: path, ...upstream.credentials };
  try {
    const asking = request({ method: "CONNECT", path, headers, createConnection: () => socket }).end();
    // After the deadline, `once` no longer listens.
    asking.on("error", () => {});
    const [answer, , early] = await once(asking, "connect", { signal: AbortSignal.timeout(CONNECT_MS) });
    if (answer.statusCode !== 200) throw upstreamRefusal(answer);
    socket.unshift(early);
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}
