// Joins a bubblewrap sandbox, which has a network namespace of its own, to the proxy and to published ports.
import { openSync } from "node:fs";
import type { Server, Socket } from "node:net";
import { RUNNING } from "../../system/executable.ts";
import { whenAborted } from "../../system/waiting.ts";
import { realPath } from "../paths.ts";
import type { Gate } from "./gate.ts";
import { type Dial, inside, type Orders, type Report } from "./inside.ts";
import { createProxy } from "./proxy.ts";
import { publish } from "./publish.ts";
import { ignoreErrors } from "./sockets.ts";
import type { Audience, Bridge, NetworkGrants } from "./types.ts";
import { upstreamFor } from "./upstream.ts";
import { mirroredPorts, proxyVariables } from "./variables.ts";

/** Above the ports that Linux hands out, and no program's default. */
const PROXY_PORT = 61_080;

/** Each takes descriptors from `ab`, which serves others too. */
const MAX_CONNECTIONS = 512;

/**
 * Runs `inside` with the runtime in our own executable, and then the sandbox's shell, without the two descriptors.
 * Until then nothing that an earlier command wrote may run, so neither PATH nor the workspace is consulted.
 * The script is no argument, or `pkill -f server` would find it.
 */
const launcher = (executable: number, stays: boolean): string => `
start() {
  cd / && exec /usr/bin/env -i SCRIPT="$0" BUN_BE_BUN=1 \\
    NODE_CHANNEL_FD="$NODE_CHANNEL_FD" NODE_CHANNEL_SERIALIZATION_MODE=json \\
    /proc/self/fd/${executable} --no-env-file --no-install --config=/dev/null -e 'eval(Bun.env.SCRIPT)' </dev/null
}
${stays ? "read -r _ < <(start)" : "(start)"} || { echo "The sandbox's network did not start." >&2; exit 1; }
exec {NODE_CHANNEL_FD}<&- ${executable}<&-
unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE
exec "$@"`;

const systemBash = (): string =>
  realPath(Bun.which("bash", { PATH: "/usr/bin:/bin:/run/current-system/sw/bin" }) ?? "/bin/bash");

export interface BridgeOptions extends NetworkGrants, Pick<Audience, "report"> {
  /** Absent if commands may reach nothing. */
  gate?: Gate;
}

export function createBridge({ gate, allowed, published, report }: BridgeOptions): Bridge {
  const proxy = gate && createProxy({ admit: (endpoint) => gate.admit(endpoint), upstreamFor, report });
  const mirrored = mirroredPorts(allowed);
  let proxyPort = PROXY_PORT;
  while (mirrored.has(proxyPort) || published.includes(proxyPort)) proxyPort++;
  const ports = proxy ? [proxyPort, ...mirrored.keys()] : [];
  const orders: Orders = { ports, stays: published.length > 0 };
  const connections = new Set<Socket>();
  const dials = new Map<number, (socket?: Socket) => void>();
  const ending = new AbortController();
  let lastDial = 0;

  const onClose = (close: () => void): void => whenAborted(ending.signal, close);

  function track(socket: Socket): boolean {
    if (ending.signal.aborted || connections.size >= MAX_CONNECTIONS) {
      socket.destroy();
      return false;
    }
    connections.add(ignoreErrors(socket).on("close", () => connections.delete(socket)));
    return true;
  }

  function listen(server: Server, port: number): void {
    const endpoint = mirrored.get(port);
    server.on("error", ({ message }) => report(`The sandbox's proxy failed: ${message}`));
    server.on("connection", (client) => {
      if (!track(client)) return report(`A sandbox may have ${MAX_CONNECTIONS} connections open at most.`);
      client.allowHalfOpen = true;
      if (endpoint) void proxy?.forward(client, endpoint);
      else proxy?.serve(client);
    });
    onClose(() => server.close());
  }

  function dial(sandbox: Pick<Bun.Subprocess, "send">, port: number): Promise<Socket | undefined> {
    const order: Dial = { id: ++lastDial, port };
    return new Promise<Socket | undefined>((resolve) => {
      dials.set(order.id, resolve);
      sandbox.send(order);
    })
      .catch(() => undefined)
      .finally(() => dials.delete(order.id));
  }

  return {
    processes: orders.stays ? 1 : 0,
    variables: proxy ? proxyVariables(proxyPort, allowed) : {},
    command(pass) {
      // By descriptor, since the file is not in the sandbox and may have been replaced.
      const script = launcher(pass(openSync(RUNNING, "r")), orders.stays);
      return [systemBash(), "--norc", "-c", script, `(${inside})(${JSON.stringify(orders)})`];
    },
    receive(message, sandbox, handle) {
      const news = message as Report;
      if ("listening" in news) listen(handle as Server, news.listening);
      else if ("dialled" in news) {
        const socket = handle as Socket | undefined;
        dials.get(news.dialled)?.(socket && track(socket) ? socket : undefined);
      } else for (const port of published) onClose(publish(port, () => dial(sandbox, port), report));
    },
    close() {
      ending.abort();
      for (const socket of connections) socket.destroy();
      for (const answer of dials.values()) answer();
    },
  };
}
