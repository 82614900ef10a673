// The two things that are done with a TCP connection here: making it, and joining it to another.
import { once } from "node:events";
import { connect, isIP, type Socket } from "node:net";
import type { Duplex } from "node:stream";

export const CONNECT_MS = 30_000;

/** How long one address is tried before the next. */
const ATTEMPT_MS = 2000;

/** A failed socket also closes, which is what its users wait for. */
export const ignoreErrors = <T extends Duplex>(socket: T): T => socket.on("error", () => {});

/** Waits for `event`, and leaves no socket open if it does not come, or if the client that wants it has gone. */
export async function whenOpen(socket: Socket, event: string, client: Duplex): Promise<Socket> {
  const giveUp = (): void => void socket.destroy(new Error("the client has gone"));
  if (client.destroyed) giveUp();
  client.on("close", giveUp);
  const deadline = setTimeout(() => socket.destroy(new Error("the connection timed out")), CONNECT_MS);
  await once(ignoreErrors(socket), event).finally(() => {
    clearTimeout(deadline);
    client.off("close", giveUp);
  });
  return socket;
}

/** No name is resolved again: the one given is only there to have the addresses tried in turn. */
export async function connectTo(addresses: string[], port: number, client: Duplex): Promise<Socket> {
  if (addresses.length === 0) throw new Error("its name could not be resolved");
  const found = addresses.map((address) => ({ address, family: isIP(address) }));
  const socket = connect({
    host: "checked.invalid",
    port,
    lookup: (_name, _options, answer) => process.nextTick(answer, null, found),
    autoSelectFamily: true,
    autoSelectFamilyAttemptTimeout: ATTEMPT_MS,
    noDelay: true,
  });
  return whenOpen(socket, "connect", client);
}

/** Either side may stop sending and still receive. One that fails or is destroyed takes the other with it. */
export function join(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.allowHalfOpen = true;
    ignoreErrors(from).pipe(to);
    const onClose = (): void => void (from.readableEnded && from.writableFinished ? to.end() : to.destroy());
    if (from.destroyed) onClose();
    else from.on("close", onClose);
  }
}
