// Ports on the machine's loopback that lead into sandboxes. One is open only while a sandbox lives.
import { createServer, type Server, type Socket } from "node:net";
import { ignoreErrors, join } from "./sockets.ts";
import type { Audience } from "./types.ts";

/** Connects to the port in one sandbox. Undefined if nothing listens there. */
type Dialler = () => Promise<Socket | undefined>;

const ports = new Map<number, { server: Server; diallers: Set<Dialler> }>();

/** Several sandboxes may live at once, so the newest that has a server gets the connection. */
async function admit(client: Socket, diallers: Set<Dialler>): Promise<void> {
  for (const dial of [...diallers].reverse()) {
    const server = await dial();
    if (server) return join(client, server);
  }
  client.destroy();
}

/** Gives the function that withdraws this sandbox. */
export function publish(port: number, dial: Dialler, report: Audience["report"]): () => void {
  const diallers = ports.get(port)?.diallers ?? new Set();
  const server =
    ports.get(port)?.server ??
    createServer({ allowHalfOpen: true, noDelay: true }, (client) => admit(ignoreErrors(client), diallers));
  ports.set(port, { server, diallers: diallers.add(dial) });
  if (!server.listening) {
    server.removeAllListeners("error").on("error", ({ message }) => report(`--publish ${port}: ${message}`));
    server.listen(port, "127.0.0.1");
  }
  return () => {
    diallers.delete(dial);
    if (diallers.size > 0) return;
    ports.delete(port);
    server.close();
  };
}
