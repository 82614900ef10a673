// What runs in a sandbox before its first command. A socket stays in the network namespace where it was made, so
// this makes sockets there and hands them to `ab`, which then serves them from outside.

export interface Orders {
  /** Ports to listen on. */
  ports: number[];
  /** Whether to stay, and connect to a port whenever `ab` asks. */
  stays: boolean;
}

/** A listener comes with `listening`, and a connection, if there is one, with `dialled`. */
export type Report = { listening: number } | { isStaying: true } | { dialled: number };

export interface Dial {
  id: number;
  port: number;
}

/** It is run from its source text, so it can use nothing else in this module. */
export async function inside({ ports, stays }: Orders): Promise<void> {
  const net = process.getBuiltinModule("node:net");
  const send = (report: Report, handle?: unknown): Promise<unknown> =>
    new Promise((sent) => process.send?.(report, handle as undefined, undefined, sent));

  for (const port of ports) {
    const server = net.createServer();
    await new Promise<void>((listening) => server.listen(port, "127.0.0.1", listening));
    await send({ listening: port }, server);
    server.close();
  }
  if (!stays) process.exit();

  // Commands must not get at this process's channel, or through /proc at the executable.
  const PR_SET_DUMPABLE = 4;
  const { dlopen } = process.getBuiltinModule("bun:ffi") as typeof import("bun:ffi");
  const { symbols } = dlopen("libc.so.6", { prctl: { args: ["i32", "u64"], returns: "i32" } });
  if (symbols.prctl(PR_SET_DUMPABLE, 0) !== 0) process.exit(1);

  // A command that cleans up after itself may signal every process.
  process.on("SIGTERM", () => {});

  function dial({ id, port }: Dial, [host, ...others]: string[]): void {
    if (!host) return void send({ dialled: id });
    const socket = new net.Socket().pause();
    socket.once("error", () => dial({ id, port }, others));
    socket.connect(port, host, () => send({ dialled: id }, socket));
  }
  process.on("message", (order: Dial) => dial(order, ["127.0.0.1", "::1"]));
  await send({ isStaying: true });
  console.log("ready");
}
