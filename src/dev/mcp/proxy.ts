// `ab dev proxy`: a host's stdio, carried to the dev server a line at a time.
import { existsSync, readFileSync } from "node:fs";
import { Failure } from "../../wire/failure.ts";
import { type Endpoint, statePaths } from "../project/state-folder.ts";

export interface ProxyOptions {
  projectRoot: string;
  epochId: string;
  host: string;
  server: string;
  session?: string;
}

function readEndpoint(projectRoot: string): Endpoint {
  const path = statePaths(projectRoot).proxy;
  const endpoint: Partial<Endpoint> = existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
  const { url = "", token } = endpoint;
  if (/^http:\/\/127\.0\.0\.1:\d+$/.test(url) && token) return { url, token };
  throw notRunning(projectRoot);
}

const notRunning = (projectRoot: string): Failure =>
  new Failure("DEV_NOT_RUNNING", `\`ab dev\` is not running in ${projectRoot}`, {
    hint: "A dev install works only while its server runs. `ab build` writes a plugin that stands alone.",
  });

/** A refused upgrade does not say why, but the same request as a plain one does. */
async function refusal(url: string, headers: Record<string, string>, projectRoot: string): Promise<Failure> {
  try {
    const { diagnostic } = await (await fetch(url, { headers })).json();
    return new Failure(diagnostic.code, `${diagnostic.message} [${diagnostic.code}]`);
  } catch {
    return notRunning(projectRoot);
  }
}

/** Resolves when the host closes its end, and rejects if the dev server does. */
export async function runProxy({ projectRoot, epochId, host, server, session }: ProxyOptions): Promise<void> {
  const { url: origin, token } = readEndpoint(projectRoot);
  const query = new URLSearchParams({ epochId, host, ...(session !== undefined && { session }) });
  const url = `${origin}/api/host-mcp/${encodeURIComponent(server)}?${query}`;
  const headers = { authorization: `Bearer ${token}` };
  // The token goes to that origin alone.
  process.env.NO_PROXY = process.env.no_proxy = "*";

  const socket = new WebSocket(url.replace("http", "ws"), { headers } as never);
  const output = Bun.stdout.writer();
  const opened = Promise.withResolvers<boolean>();
  const lost = Promise.withResolvers<never>();
  socket.onopen = () => opened.resolve(true);
  socket.onclose = () => opened.resolve(false);
  socket.onmessage = ({ data }) => {
    output.write(`${data}\n`);
    output.flush();
  };
  if (!(await opened.promise)) throw await refusal(url, headers, projectRoot);
  socket.onclose = () =>
    lost.reject(new Failure("DEV_LOST", `the server "${server}" or \`ab dev\` has stopped`));

  async function forward(): Promise<void> {
    for await (const line of console) if (line.trim()) socket.send(line);
  }
  try {
    await Promise.race([forward(), lost.promise]);
  } finally {
    await output.end();
  }
}
