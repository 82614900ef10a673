import {
  MCP_OPERATIONS,
  McpCancelRequest,
  type McpOperation,
  McpSessionRequest,
  type McpTraceReplay,
} from "../../wire/dev/mcp.ts";
import { Empty, isTarget, TARGETS } from "../../wire/dev/schema.ts";
import { DevError } from "../error.ts";
import { replayGap } from "../history.ts";
import { launchesOf, type McpSessions } from "../mcp/sessions.ts";
import type { Epoch } from "../project/epoch.ts";
import type { Project } from "../project/project.ts";
import { checked, readBody, readOptionalBody, readUnchecked, requiredParameter } from "./decode.ts";
import { followAsNdjson, readCursor } from "./feeds.ts";
import type { ApiCall, Area } from "./router.ts";

export function requireEpoch(project: Project, epochId: string): Epoch {
  const epoch = project.find(epochId);
  if (!epoch) {
    throw new DevError(
      "mcpEpochGone",
      `The epoch ${epochId} is gone. /api/project/status names the active one.`,
    );
  }
  return epoch;
}

async function readOperation(call: ApiCall): Promise<McpOperation> {
  const body = await readUnchecked(call);
  const { operation } = Object(body);
  if (typeof operation !== "string" || !Object.hasOwn(MCP_OPERATIONS, operation)) {
    throw call.malformed(`"operation" must be one of ${Object.keys(MCP_OPERATIONS).join(", ")}.`);
  }
  return checked(call, MCP_OPERATIONS[operation as McpOperation["operation"]], body);
}

export function mcpApi(project: Project, sessions: McpSessions): Area {
  return {
    malformed: "mcpRequest",
    routes: {
      "/api/mcp/launches": {
        query: ["epochId", "serverName"],
        GET(call) {
          const epochId = requiredParameter(call, "epochId");
          const serverName = requiredParameter(call, "serverName");
          return { launches: launchesOf(requireEpoch(project, epochId), serverName) };
        },
      },
      "/api/mcp/sessions": {
        GET: () => ({ sessions: sessions.list() }),
        async POST(call) {
          const { epochId, serverName, target } = await readBody(call, McpSessionRequest);
          if (!isTarget(target)) throw call.malformed(`"target" must be one of ${TARGETS.join(", ")}.`);
          return {
            session: (await sessions.open(requireEpoch(project, epochId), serverName, target)).tap.view,
          };
        },
      },
      "/api/mcp/sessions/:id": {
        GET: ({ id }) => ({ session: sessions.view(id) }),
        async DELETE({ id }) {
          await sessions.driven(id).close();
          return { closed: true };
        },
      },
      "/api/mcp/sessions/:id/restart": {
        async POST(call) {
          await readOptionalBody(call, Empty);
          await sessions.driven(call.id).start(project.active);
          return { session: sessions.view(call.id) };
        },
      },
      "/api/mcp/sessions/:id/cancel": {
        async POST(call) {
          const { requestId } = await readOptionalBody(call, McpCancelRequest);
          return { cancelled: sessions.driven(call.id).cancel(requestId) };
        },
      },
      "/api/mcp/sessions/:id/operations": {
        async POST(call) {
          const operation = await readOperation(call);
          return { result: await sessions.driven(call.id).perform(operation) };
        },
      },
      "/api/mcp/sessions/:id/trace": {
        query: ["after"],
        GET(call): { trace: McpTraceReplay } {
          const { activity } = sessions.tap(call.id);
          const { items, gap } = activity.read(readCursor(call, activity, "mcpCursorAhead"));
          return { trace: { entries: items, gap: gap && replayGap(gap), latestSequence: activity.latest } };
        },
      },
      "/api/mcp/sessions/:id/stream": {
        query: ["after"],
        GET(call) {
          const { activity } = sessions.tap(call.id);
          return followAsNdjson(call, activity, readCursor(call, activity, "mcpCursorAhead"));
        },
      },
    },
  };
}
