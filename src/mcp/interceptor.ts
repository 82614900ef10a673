// Wraps a transport, to observe its frames and to repair malformed replies before the SDK rejects them.
import {
  INTERNAL_ERROR,
  isSpecType,
  type JSONRPCMessage,
  type JSONRPCRequest,
  PROTOCOL_VERSION_META_KEY,
  type RequestId,
  type Result,
  type Tool,
  type Transport,
} from "@modelcontextprotocol/client";

interface InterceptorEvents {
  frame(direction: "sent" | "received", message: JSONRPCMessage): void;
  warn(message: string): void;
}

/** The SDK refuses a whole list for one malformed tool. Here that tool is fixed, or goes alone. */
function usableTools(listed: unknown[], warn: InterceptorEvents["warn"]): Tool[] {
  return listed.flatMap((entry) => {
    if (isSpecType.Tool(entry) && (entry.outputSchema ?? entry.inputSchema).type === "object") return [entry];
    const { name, description, annotations, inputSchema } = (entry ?? {}) as Partial<Tool>;
    const fixed = {
      name,
      description: description ?? undefined,
      annotations: annotations ?? undefined,
      inputSchema: { type: "object", ...inputSchema },
    };
    if (isSpecType.Tool(fixed)) return [fixed];
    warn(`the tool "${name}" is left out: its definition is not valid MCP`);
    return [];
  });
}

function fixResult(request: JSONRPCRequest, result: Result, warn: InterceptorEvents["warn"]): Result {
  const isModern = request.params?._meta && PROTOCOL_VERSION_META_KEY in request.params._meta;
  // Without this field the SDK would throw away the result of a call that has run.
  const typed = isModern ? { resultType: "complete", ...result } : result;
  if (request.method !== "tools/list" || !Array.isArray(result?.tools)) return typed;
  return { ...typed, tools: usableTools(result.tools, warn) };
}

export function intercept(inner: Transport, { frame, warn }: InterceptorEvents): Transport {
  const pending = new Map<RequestId | undefined, JSONRPCRequest>();

  const outer: Transport = {
    hasPerRequestStream: inner.hasPerRequestStream,
    get sessionId() {
      return inner.sessionId;
    },
    setProtocolVersion: (version) => inner.setProtocolVersion?.(version),
    start: () => inner.start(),
    close: () => inner.close(),
    async send(message, options) {
      frame("sent", message);
      if (!("method" in message)) return inner.send(message, options);
      if (!("id" in message)) {
        if (message.method === "notifications/cancelled") {
          pending.delete(message.params?.requestId as RequestId);
        }
        return inner.send(message, options);
      }
      const { id } = message;
      pending.set(id, message);
      options?.requestSignal?.addEventListener("abort", () => pending.delete(id));
      // Left to the SDK, a request whose stream has broken for good would wait out its timeout.
      const onRequestStreamEnd = (): void => {
        if (!pending.delete(id)) return;
        const error = { code: INTERNAL_ERROR, message: "the connection broke, and the request may have run" };
        outer.onmessage?.({ jsonrpc: "2.0", id, error });
      };
      await inner.send(message, { onRequestStreamEnd, ...options }).catch((error) => {
        pending.delete(id);
        throw error;
      });
    },
  };

  inner.onclose = () => outer.onclose?.();
  inner.onerror = (error) => outer.onerror?.(error);
  inner.onmessage = (message, extra) => {
    frame("received", message);
    if ("method" in message) return outer.onmessage?.(message, extra);
    const request = pending.get(message.id);
    pending.delete(message.id);
    if (!request || !("result" in message)) return outer.onmessage?.(message, extra);
    outer.onmessage?.({ ...message, result: fixResult(request, message.result, warn) }, extra);
  };
  return outer;
}
