import { AppCallRequest, AppRequest, AppResultRequest } from "../../wire/dev/apps.ts";
import type { Apps } from "../mcp/apps.ts";
import type { McpSessions } from "../mcp/sessions.ts";
import { MESSAGE_LIMIT, readBody } from "./decode.ts";
import { followAsNdjson } from "./feeds.ts";
import type { Area } from "./router.ts";

export function appsApi(sessions: McpSessions, apps: Apps): Area {
  return {
    malformed: "appRequest",
    routes: {
      "/api/mcp/sessions/:id/apps": {
        async POST(call) {
          const request = await readBody(call, AppRequest, MESSAGE_LIMIT);
          return { preview: await apps.bind(sessions.driven(call.id), request, call.url.origin) };
        },
      },
      "/api/mcp/apps/:id": {
        GET: ({ id }) => ({ preview: apps.get(id).preview }),
        DELETE({ id }) {
          apps.close(apps.get(id).preview.bindingId);
          return { closed: true };
        },
      },
      "/api/mcp/apps/:id/stream": { GET: (call) => followAsNdjson(call, apps.get(call.id).notifications, 0) },
      "/api/mcp/apps/:id/result": {
        async POST(call) {
          const { result, cancelled } = await readBody(call, AppResultRequest, MESSAGE_LIMIT);
          if ((result === undefined) === (cancelled === undefined)) {
            throw call.malformed('Give either "result" or "cancelled".');
          }
          return { accepted: apps.get(call.id).settle(result ? { result } : { cancelled: `${cancelled}` }) };
        },
      },
      "/api/mcp/apps/:id/calls": {
        async POST(call) {
          const request = await readBody(call, AppCallRequest, MESSAGE_LIMIT);
          return { result: await apps.get(call.id).call(request) };
        },
      },
    },
  };
}
