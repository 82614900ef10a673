// An HTTP proxy for connections from a sandbox. It relays TLS as it is, and never looks inside.
import { createServer, type IncomingMessage, request, type ServerResponse, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import { type Endpoint, formatHost, parseHostPattern } from "../../system/host-list.ts";
import { isSecret } from "../../system/ids.ts";
import { describeError } from "../../wire/failure.ts";
import { Refusal } from "./gate.ts";
import { connectTo, ignoreErrors, join } from "./sockets.ts";
import type { Audience } from "./types.ts";
import { tunnelThrough, type Upstream, upstreamRefusal } from "./upstream.ts";

/** These concern one connection, or are set here. */
const OWN_HEADERS = /^(connection|keep-alive|proxy-.*|te|upgrade|expect|host)$/;
const USAGE = "This proxy takes CONNECT HOST:PORT, and requests for http:// URLs other than TRACE.";
const LOGIN = "This proxy needs the password in its address.";

export interface HttpProxy {
  /** Serves a client that speaks to a proxy. */
  serve(client: Socket): void;
  /** Serves one that does not, and whose port stands for `endpoint`. */
  forward(client: Socket, endpoint: Endpoint): Promise<void>;
}

export interface ProxyOptions extends Pick<Audience, "report"> {
  /** Gives the addresses to connect to, or throws a `Refusal`. */
  admit(endpoint: Endpoint): Promise<string[]>;
  upstreamFor(scheme: "http" | "https", endpoint: Endpoint): Upstream | undefined;
  /** The `user:password` that clients must give. */
  login?: string;
}

function parseEndpoint(text: string): Endpoint | undefined {
  const { host, port } = parseHostPattern(text) ?? {};
  return host && port && !host.startsWith("*") ? { host, port } : undefined;
}

function passedOn({ headersDistinct }: IncomingMessage): NodeJS.Dict<string[]> {
  return Object.fromEntries(Object.entries(headersDistinct).filter(([name]) => !OWN_HEADERS.test(name)));
}

/** Programs show the status line at most, so the text goes there too. */
function refuse(client: Duplex, status: number, text: string): void {
  const line = `HTTP/1.1 ${status} ${/^[ -~]+$/.test(text) ? text : STATUS_CODES[status]}`;
  const headers = `content-type: text/plain\r\ncontent-length: ${Buffer.byteLength(text) + 1}`;
  const challenge = status === 407 ? 'proxy-authenticate: Basic realm="ab"\r\n' : "";
  client.resume().end(`${line}\r\n${headers}\r\n${challenge}connection: close\r\n\r\n${text}\n`);
}

function explain(endpoint: Endpoint, error: unknown): string {
  if (error instanceof Refusal) return error.message;
  const causes = error instanceof AggregateError ? error.errors : [error];
  return `${formatHost(endpoint)} could not be reached: ${causes.map(describeError).join("; ")}`;
}

export function createProxy({ admit, upstreamFor, report, login }: ProxyOptions): HttpProxy {
  const expected = login && `Basic ${btoa(login)}`;
  const isStranger = ({ headers }: IncomingMessage): boolean =>
    expected ? !isSecret(headers["proxy-authorization"], expected) : false;

  function fail(client: Duplex, endpoint: Endpoint, error: unknown): void {
    if (client.destroyed) return;
    const text = explain(endpoint, error);
    report(text);
    refuse(client, error instanceof Refusal ? 403 : 502, text);
  }

  async function tunnel(client: Duplex, endpoint: Endpoint, early: Buffer): Promise<void> {
    const addresses = await admit(endpoint);
    const upstream = upstreamFor("https", endpoint);
    // Behind a proxy, names often resolve only there, and what it lets through is its operator's choice.
    const server = await (upstream
      ? tunnelThrough(upstream, endpoint, client)
      : connectTo(addresses, endpoint.port, client));
    client.write("HTTP/1.1 200 Connection established\r\n\r\n");
    server.write(early);
    join(client, server);
  }

  async function relay(
    asked: IncomingMessage,
    response: ServerResponse,
    url: URL,
    endpoint: Endpoint,
  ): Promise<void> {
    const addresses = await admit(endpoint);
    const upstream = upstreamFor("http", endpoint);
    const client = asked.socket;
    const server = await (upstream ? upstream.connect(client) : connectTo(addresses, endpoint.port, client));
    response.on("close", () => server.destroy());
    const asking = request({
      method: asked.method,
      path: (upstream ? url.origin : "") + url.pathname + url.search,
      headers: { ...passedOn(asked), host: url.host, connection: "close", ...upstream?.credentials },
      createConnection: () => server,
    });
    const answer = await new Promise<IncomingMessage>((resolve, reject) => {
      asking.on("response", resolve).on("error", reject);
      asked.pipe(asking.on("close", () => reject(new Error("it sent no answer"))));
    });
    const status = answer.statusCode ?? 502;
    if (upstream && status === 407) throw upstreamRefusal(answer);
    // A proxy's error page may quote the request, with its password.
    if (upstream?.credentials["proxy-authorization"] && status >= 400) {
      const challenge = answer.headers["www-authenticate"];
      return void response.writeHead(status, challenge ? { "www-authenticate": challenge } : {}).end();
    }
    // The answer is framed anew, for a client that may speak another version of HTTP.
    const { "transfer-encoding": _, ...headers } = passedOn(answer);
    response.writeHead(status, headers).flushHeaders();
    await pipeline(answer, response).catch(() => client.destroy());
  }

  const server = createServer({ requestTimeout: 0 }, (asked, response) => {
    if (isStranger(asked)) return refuse(asked.socket, 407, LOGIN);
    const url = URL.parse(asked.url ?? "");
    const endpoint = url?.protocol === "http:" && parseEndpoint(`${url.hostname}:${url.port || 80}`);
    // The answer to TRACE is the request, which may have gained a password on its way.
    if (!endpoint || asked.method === "TRACE") return refuse(asked.socket, 400, USAGE);
    relay(asked, response, url, endpoint).catch((error) => fail(asked.socket, endpoint, error));
  });
  server.on("connect", (asked: IncomingMessage, client: Duplex, early: Buffer) => {
    if (isStranger(asked)) return refuse(client, 407, LOGIN);
    const endpoint = parseEndpoint(asked.url ?? "");
    if (!endpoint) return refuse(client, 400, USAGE);
    tunnel(client, endpoint, early).catch((error) => fail(client, endpoint, error));
  });

  return {
    serve: (client) => void server.emit("connection", ignoreErrors(client)),
    async forward(client, endpoint) {
      try {
        join(ignoreErrors(client), await connectTo(await admit(endpoint), endpoint.port, client));
      } catch (error) {
        if (!client.destroyed) report(explain(endpoint, error));
        client.destroy();
      }
    },
  };
}
