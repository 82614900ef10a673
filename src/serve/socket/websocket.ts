import type { ServerWebSocket, WebSocketHandler } from "bun";
import { MAX_MESSAGE_BYTES } from "../../wire/serving/socket.ts";
import type { Caller } from "../auth/callers.ts";
import { CLOSE, Connection, type Services } from "./connection.ts";

/** A reader that is this far behind gets no events until it catches up, and may not take long over that. */
const BACKLOG_BYTES = 4 * 1024 * 1024;
const BACKLOG_MS = 30_000;
const MAX_BACKLOG_BYTES = 128 * 1024 * 1024;

/** What an upgrade passes as `data`. */
export interface SocketData {
  /** Present if the upgrade itself carried a valid token. */
  caller?: Caller;
  /** Replaces the server's, for a check that depends on the upgrade's headers. */
  authenticate?: Services["authenticate"];
  connection?: Connection;
  backlog?: PromiseWithResolvers<void> & { deadline: Timer };
}

type Socket = ServerWebSocket<SocketData>;

export interface SocketHandler extends WebSocketHandler<SocketData> {
  sockets: Set<Socket>;
}

export function socketHandler(services: Services, maxConnections = Number.POSITIVE_INFINITY): SocketHandler {
  const sockets = new Set<Socket>();
  return {
    sockets,
    maxPayloadLength: MAX_MESSAGE_BYTES,
    // By default Bun drops frames past its limit and stays open, which a client could not notice.
    backpressureLimit: MAX_BACKLOG_BYTES,
    closeOnBackpressureLimit: true,
    open(socket) {
      if (sockets.size >= maxConnections) return socket.close(CLOSE.full, "The server is full");
      sockets.add(socket);
      const { caller, authenticate } = socket.data;
      socket.data.connection = new Connection(
        { authenticate, ...services },
        {
          send: (text) => send(socket, text),
          drained: () => socket.data.backlog?.promise,
          close: (code, reason) => socket.close(code, reason),
        },
        caller,
      );
    },
    message: (socket, data) => socket.data.connection?.receive(data.toString()),
    drain(socket) {
      if (socket.getBufferedAmount() < BACKLOG_BYTES) endBacklog(socket);
    },
    close(socket) {
      sockets.delete(socket);
      endBacklog(socket);
      socket.data.connection?.close();
    },
  };
}

function send(socket: Socket, text: string): void {
  const isQueued = socket.sendText(text) === -1;
  if (!isQueued || socket.data.backlog || socket.getBufferedAmount() < BACKLOG_BYTES) return;
  const deadline = setTimeout(() => socket.terminate(), BACKLOG_MS);
  socket.data.backlog = { ...Promise.withResolvers<void>(), deadline };
}

function endBacklog({ data }: Socket): void {
  clearTimeout(data.backlog?.deadline);
  data.backlog?.resolve();
  data.backlog = undefined;
}
