// An MCP session that the Workbench drives, operation by operation.
import { callTool } from "../../agent/pipeline/pipeline.ts";
import type { Connection, ListName } from "../../mcp/types.ts";
import { serverPrefixes, toolNames } from "../../tools/mcp/names.ts";
import type { Tool } from "../../tools/tool.ts";
import { textResult } from "../../wire/content.ts";
import type { McpOperation } from "../../wire/dev/mcp.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import { DevError } from "../error.ts";
import type { Epoch } from "../project/epoch.ts";
import { toolContext } from "../project/tool-context.ts";
import { CORRELATION_META, type McpTap } from "./recorder.ts";

type ToolCall = Extract<McpOperation, { operation: "tools/call" }>;

/** The server checks its own input, which is what someone who is testing it wants to see. */
const ANY_OBJECT = { type: "object" };

const LISTS = {
  "tools/list": "tools",
  "resources/list": "resources",
  "resources/templates/list": "resourceTemplates",
  "prompts/list": "prompts",
} as const satisfies Partial<Record<McpOperation["operation"], ListName>>;

export class DrivenSession {
  readonly #close = new AbortController();
  readonly closed = this.#close.signal;
  readonly #inFlight = new Map<AbortController, string | undefined>();
  #hold: Disposable;
  #connection?: Promise<Connection>;

  constructor(
    public epoch: Epoch,
    readonly tap: McpTap,
    private readonly connect: (epoch: Epoch, signal: AbortSignal) => Promise<Connection>,
  ) {
    this.#hold = epoch.agent.hold();
  }

  /** Also restarts it, perhaps on a later epoch. A session that cannot connect is closed. */
  async start(epoch = this.epoch): Promise<void> {
    using _earlier = this.#hold;
    this.#hold = epoch.agent.hold();
    this.epoch = epoch;
    this.tap.view.binding.epochId = epoch.id;
    this.#connection = this.#disconnect().then(() => this.connect(epoch, this.closed));
    try {
      const { client, instructions } = await this.#connection;
      this.tap.view.connection = {
        protocolVersion: client.getNegotiatedProtocolVersion(),
        server: client.getServerVersion(),
        capabilities: client.getServerCapabilities(),
        instructions,
      };
    } catch (error) {
      await this.close();
      throw new DevError(
        "mcpOpenFailed",
        `${this.tap.view.binding.serverName} did not start: ${describeError(error)}`,
      );
    }
  }

  async perform(operation: McpOperation): Promise<unknown> {
    const abort = new AbortController();
    this.#inFlight.set(abort, "requestId" in operation ? operation.requestId : undefined);
    try {
      return await this.#perform(await (this.#connection as Promise<Connection>), operation, abort.signal);
    } catch (error) {
      throw new DevError("mcpOperationFailed", `${operation.operation} failed: ${describeError(error)}`);
    } finally {
      this.#inFlight.delete(abort);
    }
  }

  /** False if there was nothing to cancel. */
  cancel(requestId?: string): boolean {
    const chosen = [...this.#inFlight].filter(([, id]) => requestId === undefined || id === requestId);
    for (const [abort] of chosen) abort.abort(new Failure("CANCELLED", "it was cancelled"));
    return chosen.length > 0;
  }

  async close(): Promise<void> {
    this.#close.abort();
    this.tap.view.state = "closed";
    await this.#disconnect();
    this.tap.close();
    this.#hold[Symbol.dispose]();
  }

  async #disconnect(): Promise<void> {
    this.cancel();
    const [connection] = await Promise.allSettled([this.#connection]);
    if (connection.status === "fulfilled") await connection.value?.close();
  }

  async #perform(connection: Connection, request: McpOperation, signal: AbortSignal): Promise<unknown> {
    if (request.operation === "initialize") return this.tap.view.connection;
    if (request.operation === "tools/call") return this.#call(connection, request, signal);
    const { operation, ...params } = request;
    if (operation === "resources/read" || operation === "prompts/get") {
      return connection.request(operation, params, { signal });
    }
    return connection.list(LISTS[operation], { signal });
  }

  /** Gives the server's own result, with no hook between. The pipeline is there for the deny rules. */
  async #call(connection: Connection, call: ToolCall, signal: AbortSignal): Promise<unknown> {
    const { name, correlationId } = call;
    const { agent, bundle } = this.epoch;
    const server = this.tap.view.binding.serverName;
    const prefix = serverPrefixes(bundle.mcpServers.map((entry) => entry.name)).get(server);
    const meta = correlationId && { _meta: { [CORRELATION_META]: correlationId } };
    let answer: Promise<unknown> | undefined;
    const tool: Tool = {
      name: (prefix && toolNames(prefix, [name]).get(name)) ?? name,
      description: "",
      input: ANY_OBJECT,
      origin: { server, name },
      assess: () => ({ risk: "high", fullName: `mcp__${server}__${name}` }),
      async run(args) {
        answer = connection.request("tools/call", { name, arguments: args, ...meta }, { signal });
        return answer.then(() => textResult(""));
      },
    };
    const context = toolContext(this.epoch, { id: this.tap.view.id, signal, progress() {} });
    const { result } = await callTool(tool, call.arguments ?? {}, context, { policy: agent.policy });
    return answer ?? result;
  }
}
