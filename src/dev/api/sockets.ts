// The WebSockets: the chat, streams, and the far end of `ab dev proxy`.
import type { ServerWebSocket, WebSocketHandler } from "bun";
import { OWN_SERVER } from "../../hosts/plugin/plugin.ts";
import type { SocketData, SocketHandler } from "../../serve/socket/websocket.ts";
import { OPERATOR } from "../../store/types.ts";
import { isTarget } from "../../wire/dev/schema.ts";
import { HOST_NAMES } from "../../wire/hooks.ts";
import { DevError } from "../error.ts";
import { HostRelay } from "../mcp/host-relay.ts";
import type { McpSessions } from "../mcp/sessions.ts";
import type { Project } from "../project/project.ts";
import { checkDevSession } from "../terminals/host-sessions.ts";
import { requiredParameter } from "./decode.ts";
import { processGuard } from "./guard.ts";
import { requireEpoch } from "./mcp.ts";
import type { ApiCall, Area } from "./router.ts";
import type { SocketStream } from "./streams.ts";

export interface DevSocketData extends SocketData {
  relay?: HostRelay;
  stream?: SocketStream;
}

/** Bun ignores what the handler of an upgraded request answers. */
function upgrade({ server, request, malformed }: ApiCall, data: DevSocketData): undefined {
  if (!server.upgrade(request, { data })) throw malformed("This route is a WebSocket.");
}

export const chatApi = (): Area => ({
  malformed: "projectRequest",
  routes: { "/api/chat": { GET: (call) => upgrade(call, { caller: { user: OPERATOR } }) } },
});

export function proxyApi(token: string, project: Project, sessions: McpSessions): Area {
  function relay(call: ApiCall): undefined {
    const sessionId = checkDevSession(call.url.searchParams.get("session") ?? undefined);
    const host = requiredParameter(call, "host");
    if (!isTarget(host) || host === "ab") throw call.malformed(`"host" must be ${HOST_NAMES.join(" or ")}.`);
    const epoch = requireEpoch(project, requiredParameter(call, "epochId"));
    const server = call.id;
    if (server !== OWN_SERVER && !epoch.bundle.mcpServers.some(({ name }) => name === server)) {
      throw new DevError("mcpUnknown", `The bundle has no MCP server "${server}".`);
    }
    return upgrade(call, { relay: new HostRelay({ epoch, host, server, sessionId, sessions }) });
  }
  return {
    malformed: "mcpRequest",
    authenticate: processGuard(token, "proxyForbidden"),
    routes: { "/api/host-mcp/:id": { query: ["epochId", "host", "session"], GET: relay } },
  };
}

/** A server has one handler for all of its sockets. */
export function socketsOf(chat: SocketHandler): WebSocketHandler<DevSocketData> & { relays: Set<HostRelay> } {
  type Socket = ServerWebSocket<DevSocketData>;
  const relays = new Set<HostRelay>();
  return {
    ...chat,
    relays,
    open(socket: Socket) {
      const { relay, stream } = socket.data;
      if (stream) return stream.run(socket);
      if (!relay) return chat.open?.(socket);
      relays.add(relay);
      return relay.run(socket).then(() => void relays.delete(relay));
    },
    // The chat's handlers do nothing for a socket that it has not opened.
    message(socket: Socket, data) {
      socket.data.relay?.receive(`${data}`);
      chat.message?.(socket, data);
    },
    drain(socket: Socket) {
      socket.data.stream?.drain();
      chat.drain?.(socket);
    },
    close(socket: Socket, ...why) {
      (socket.data.relay ?? socket.data.stream)?.stop();
      chat.close?.(socket, ...why);
    },
  };
}
