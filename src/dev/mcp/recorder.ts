// Records one MCP connection: its frames whole in a history of its own, and their outline in the trace.

import type { JSONRPCMessage } from "@modelcontextprotocol/client";
import { MIB } from "../../bundle/limits.ts";
import { readRequest } from "../../hosts/hosts.ts";
import type { McpEvent } from "../../mcp/types.ts";
import { newId } from "../../system/ids.ts";
import { protocolHref, routeHref } from "../../wire/dev/addresses.ts";
import type { McpActivity, McpSession, McpTraceEntry } from "../../wire/dev/mcp.ts";
import type { TraceCorrelation } from "../../wire/dev/trace.ts";
import { clip } from "../../wire/text.ts";
import { forgetOldest, jsonBytes, jsonHistory } from "../history.ts";
import { elapsedSince, type Subject, type Trace, type TraceDraft } from "../trace/trace.ts";

export const CORRELATION_META = "agent-bundle/correlationId";

const MAX_FRAME_BYTES = 256 * 1024;
const MAX_PENDING = 1024;
const CHATTER = ["stdout", "stderr", "progress", "logging"];

type Fields = Record<string, unknown>;

/** Any JSON-RPC message. A host's comes unchecked, so nothing about it is taken for granted. */
interface Frame {
  id?: unknown;
  method?: unknown;
  params?: Fields;
  result?: Fields;
  error?: Fields;
}

interface Pending extends Subject {
  title: string;
  started: number;
  progressToken: unknown;
}

export interface TapOptions extends Pick<McpSession, "binding" | "owner"> {
  /** What is known of all its traffic, such as the host session that it serves. */
  correlation?: TraceCorrelation;
  /** The route of a tool, by the name that this connection calls it. */
  toolRoute?(name: string): string | undefined;
}

const textOf = (value: unknown): string | undefined =>
  typeof value === "string" || typeof value === "number" ? clip(`${value}`, 256) : undefined;

/** What hosts and the Workbench say about a request. Nothing else of `_meta` is kept. */
function metadataOf(params: Fields | undefined): TraceCorrelation {
  const meta: Fields = Object(params?._meta);
  const found = Object.entries({ correlationId: meta[CORRELATION_META], ...readRequest(meta).trace });
  return Object.fromEntries(
    found.map(([key, value]) => [key, textOf(value)]).filter(([, text]) => text !== undefined),
  );
}

export class McpTap {
  readonly view: McpSession;
  readonly activity = jsonHistory<McpTraceEntry>(512, 2 * MIB);
  /** By connection, direction and id, since each side numbers its own requests. */
  readonly #pending = new Map<string, Pending>();
  readonly #live = new Set<number>();
  /** The names in the server's last lists. */
  readonly #listed: { tools?: Set<unknown>; prompts?: Set<unknown> } = {};

  constructor(
    private readonly trace: Trace,
    private readonly options: TapOptions,
  ) {
    const { binding, owner } = options;
    this.view = { id: newId("mcp"), binding, owner, state: "open", connection: {} };
  }

  /** The agent may have several connections to one server, as while it restarts. */
  see = (event: McpEvent, connection = 0): void => {
    const { serverName } = this.view.binding;
    if (event.type === "frame")
      this.#frame(connection, event.direction === "sent", event.message, event.sessionId);
    else if (event.type === "closed") this.#closed(connection, event.reason);
    else if (event.type === "opened") {
      this.#live.add(connection);
      this.#mark("open");
      this.#publish("session.started", `Connected to ${serverName}`);
    } else {
      this.#keep({ kind: event.type, text: event.text });
      this.#publish(event.type, `${serverName}: ${event.text}`);
    }
  };

  /** Its frames stay readable, and those who follow them finish. */
  close(): void {
    this.view.state = "closed";
    this.activity.close();
  }

  #mark(state: McpSession["state"], reason?: string): void {
    if (this.view.state !== "closed") Object.assign(this.view, { state, reason });
  }

  #closed(connection: number, cause: string): void {
    const [reason = ""] = cause.split(". ");
    for (const key of this.#pending.keys()) {
      if (key.startsWith(`${connection} `)) this.#settle(key, `got no answer: ${reason}`, "error");
    }
    this.#live.delete(connection);
    if (this.#live.size === 0) this.#mark("dead", reason);
    this.#publish("session.closed", `Disconnected from ${this.view.binding.serverName}: ${reason}`);
  }

  #frame(connection: number, isSent: boolean, message: JSONRPCMessage, sessionId?: string): void {
    const frame: Frame = Object(message);
    const { id, method, params, result, error } = frame;
    const bytes = jsonBytes(message);
    const kept = bytes > MAX_FRAME_BYTES ? { message: { id, method }, omittedBytes: bytes } : { message };
    this.#keep({ kind: "frame", direction: isSent ? "client" : "server", ...kept });

    if (typeof method !== "string") {
      if (!isSent) this.#learn(Object(result));
      const hasFailed = Boolean(error || result?.isError);
      const details = { errorCode: textOf(error?.code), bytes };
      this.#settle(
        `${connection} ${!isSent} ${id}`,
        hasFailed ? "failed" : "answered",
        hasFailed ? "error" : "ok",
        details,
      );
    } else if (id === undefined) this.#notification(`${connection} ${isSent}`, method, Object(params));
    else this.#request(`${connection} ${isSent} ${id}`, frame, sessionId);
  }

  #request(key: string, { id, method, params }: Frame, sessionId?: string): void {
    const name = textOf(params?.name);
    const routeId = name === undefined ? undefined : this.#routeOf(method, name);
    const caller = this.trace.subjectOf(sessionId)?.correlation;
    const request: Pending = {
      correlation: { ...metadataOf(params), ...caller, mcpRequestId: textOf(id), routeId },
      href: routeId && routeHref(routeId, { session: this.view.id }),
      title: [method, name].filter(Boolean).join(" "),
      started: performance.now(),
      progressToken: Object(params?._meta).progressToken,
    };
    this.#pending.set(key, request);
    forgetOldest(this.#pending, MAX_PENDING);
    this.#publish("request", request.title, request, {
      status: "running",
      details: { method: `${method}`, name },
    });
  }

  #settle(key: string, verb: string, status: "ok" | "error", details?: TraceDraft["details"]): void {
    const request = this.#pending.get(key);
    this.#pending.delete(key);
    const durationMs = request && elapsedSince(request.started);
    this.#publish("response", `${request?.title ?? "A request"} ${verb}`, request, {
      status,
      durationMs,
      details,
    });
  }

  #notification(sender: string, method: string, params: Fields): void {
    if (method === "notifications/progress") {
      const request = this.#pending
        .values()
        .find(({ progressToken }) => progressToken === params.progressToken);
      const amount = [params.progress, params.total].flatMap((value) => textOf(value) ?? []).join(" of ");
      this.#keep({ kind: "progress", payload: params });
      this.#publish("progress", `${request?.title ?? "Progress"}: ${amount}`, request);
    } else if (method === "notifications/message") {
      this.#keep({
        kind: "logging",
        payload: jsonBytes(params) > MAX_FRAME_BYTES ? { level: params.level } : params,
      });
      const level = textOf(params.level);
      this.#publish("logging", `${level}: ${textOf(params.data) ?? "data"}`, undefined, {
        details: { level },
      });
    } else {
      const cancelled = `${sender} ${params.requestId}`;
      const request = method === "notifications/cancelled" ? this.#pending.get(cancelled) : undefined;
      this.#publish("notification", method, request, { details: { method } });
      if (request) this.#settle(cancelled, "was cancelled", "error");
    }
  }

  /** Notes who the server is and what it offers, from whichever answer says so. */
  #learn(result: Fields): void {
    for (const list of ["tools", "prompts"] as const) {
      const items = result[list];
      if (!Array.isArray(items)) continue;
      this.#listed[list] = new Set([...(this.#listed[list] ?? []), ...items.map((item) => item?.name)]);
    }
    const { serverInfo: server, protocolVersion, capabilities, instructions } = result;
    if (server) {
      this.view.connection = {
        server,
        protocolVersion,
        capabilities,
        instructions,
      } as McpSession["connection"];
    }
  }

  #routeOf(method: unknown, name: string): string | undefined {
    const { toolRoute, binding } = this.options;
    const { tools, prompts } = this.#listed;
    if (method === "prompts/get" && prompts?.has(name) !== false) {
      return `prompt:${binding.serverName}/${name}`;
    }
    if (method !== "tools/call" || tools?.has(name) === false) return undefined;
    return toolRoute ? toolRoute(name) : `tool:${binding.serverName}/${name}`;
  }

  #keep(activity: McpActivity): void {
    this.activity.push({
      ...activity,
      sequence: this.activity.latest + 1,
      occurredAt: new Date().toISOString(),
    });
  }

  #publish(kind: string, summary: string, subject?: Subject, rest?: Partial<TraceDraft>): void {
    const { id, binding } = this.view;
    const { correlation } = this.options;
    this.trace[CHATTER.includes(kind) ? "chatter" : "publish"]({
      source: "mcp",
      kind: `mcp.${kind}`,
      summary,
      correlation: { epochId: binding.epochId, ...subject?.correlation, ...correlation, mcpSessionId: id },
      href: subject?.href ?? protocolHref(id),
      ...rest,
      details: { server: binding.serverName, ...rest?.details },
    });
  }
}
