import type {
  CallToolResult,
  Client,
  JSONRPCMessage,
  RequestMethod,
  ResultTypeMap,
  Tool,
} from "@modelcontextprotocol/client";
import type { Answer, Progress, ToolQuestion } from "../wire/events.ts";
import type { TraceContext } from "../wire/serving/trace.ts";

/** Whom a server is started for. */
export interface McpScope {
  user: string;
  sessionId?: string;
  workspace: { readonly root: string; enter(): string; userFolder?(): string };
}

/** Who is waiting for a request. A `ToolContext` is one. */
export interface Caller {
  user?: string;
  sessionId?: string;
  signal?: AbortSignal;
  trace?: TraceContext;
  progress?(progress: Progress): void;
  ask?(question: ToolQuestion): Promise<Answer | undefined>;
}

export type Output = "stdout" | "stderr";

/** What passes on a connection, with the values of variables masked. */
export type McpEvent =
  /** `sessionId` is that of the caller for whom a frame is sent. */
  | { type: "frame"; direction: "sent" | "received"; message: JSONRPCMessage; sessionId?: string }
  /** A line that the server printed. On stdout, that is one which is no message. */
  | { type: Output; text: string }
  | { type: "opened" }
  /** Also of a connection that never opened. */
  | { type: "closed"; reason: string };

export type Tap = (event: McpEvent) => void;

/** What a server offers at one moment. */
export interface ServerLists {
  tools: Tool[];
  instructions?: string;
  hasResources: boolean;
  hasPrompts: boolean;
}

/** Its methods reject with a `Failure`, or with the server's own `ProtocolError` as that failure's cause. */
export interface Connection {
  /** For the server's name, capabilities and protocol version. */
  readonly client: Client;
  readonly instructions: string | undefined;
  /** The `Access` that it was made with. */
  readonly accessId: string;
  /** Resolves, with the reason, once the connection takes no more requests. */
  readonly ended: Promise<string>;
  /** Any request, with progress, cancellation, the server's timeout and its questions to the caller. */
  request<M extends RequestMethod>(
    method: M,
    params?: Record<string, unknown>,
    caller?: Caller,
  ): Promise<ResultTypeMap[M]>;
  /** Like `request`, and also sends the HTTP headers that the tool's schema asks for. */
  callTool(tool: Tool, args: Record<string, unknown>, caller?: Caller): Promise<CallToolResult>;
  /** Every page of a list; empty if the server has no such list. */
  list<Name extends ListName>(name: Name, caller?: Caller): Promise<Lists[Name]>;
  close(): Promise<void>;
}

export interface Lists {
  tools: Tool[];
  prompts: ResultTypeMap["prompts/list"]["prompts"];
  resources: ResultTypeMap["resources/list"]["resources"];
  resourceTemplates: ResultTypeMap["resources/templates/list"]["resourceTemplates"];
}

export type ListName = keyof Lists;
