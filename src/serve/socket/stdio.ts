// The socket protocol for a parent process, one message a line. Whoever started `ab` is its operator.

import { OPERATOR } from "../../store/types.ts";
import { readLines } from "../../system/streams.ts";
import { MAX_MESSAGE_BYTES } from "../../wire/serving/socket.ts";
import { Connection, type Services } from "./connection.ts";

/** Resolves when the parent closes its end and all that it sent has been taken up. */
export async function serveStdio(services: Services): Promise<void> {
  const dropped = Promise.withResolvers<void>();
  // A blocking write is the back-pressure: nothing piles up while the parent does not read.
  const send = (text: string): void => console.log(text);
  const close = (_: number, reason: string): void => dropped.reject(new Error(reason));
  const connection = new Connection(services, { send, close }, { user: OPERATOR });

  async function read(): Promise<void> {
    for await (const { text, isWhole } of readLines(Bun.stdin.stream(), MAX_MESSAGE_BYTES)) {
      if (!isWhole) {
        const message = `A message may take ${MAX_MESSAGE_BYTES} bytes at most.`;
        send(JSON.stringify({ type: "error", code: "TOO_LARGE", message }));
      } else if (text.trim()) connection.receive(text);
      if (connection.isCrowded) await connection.idle();
    }
    await connection.idle();
  }
  await Promise.race([read(), dropped.promise]);
}
