// A bare transport to a server, for relaying the frames of another client.

import type { Transport } from "@modelcontextprotocol/client";
import { remoteTransports } from "./handshake.ts";
import type { Launch } from "./launch.ts";
import { storedLogin } from "./logins/refresh.ts";
import { startProcess } from "./stdio.ts";
import type { Output } from "./types.ts";

export function rawTransport(launch: Launch, onOutput: (line: string, from: Output) => void): Transport {
  if (launch.transport !== "stdio") return remoteTransports(launch, storedLogin(launch))[launch.transport]();
  const process = startProcess(launch, onOutput);
  const transport = process.transport();
  const detach = transport.close;
  const closed = process.exited.then(detach);
  transport.close = () => process.stop().then(() => closed);
  return transport;
}
