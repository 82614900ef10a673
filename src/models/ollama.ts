// Ollama's own API. Its Chat Completions route cannot set the context size, and cuts a longer prompt in silence.
import { type Message, NO_USAGE, type ToolCall, textOf } from "../wire/content.ts";
import type { Decoder, Deltas, Endpoint, Format } from "./format.ts";
import type { ModelRequest } from "./model.ts";
import { connectOpenAI, functionTool } from "./openai-client.ts";
import { ServiceError } from "./service-error.ts";

interface Chunk {
  error?: unknown;
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: { id?: string; function: { name: string; arguments: unknown } }[];
  };
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

function encodeMessage(message: Message): object {
  const content = textOf(message.content);
  if (message.role === "assistant") {
    const calls = message.content.filter((part) => part.type === "tool-call");
    return {
      role: "assistant",
      content,
      thinking: message.content.find((part) => part.type === "reasoning")?.text,
      tool_calls: calls.map(({ callId, tool, args }) => ({
        id: callId,
        function: { name: tool, arguments: args },
      })),
    };
  }
  const images = message.content.flatMap((part) => (part.type === "image" ? part.data : []));
  const origin = message.role === "tool" && { tool_name: message.tool, tool_call_id: message.callId };
  return { role: message.role, content, images, ...origin };
}

function encode(
  { system, messages, tools, maxOutputTokens, sampling }: ModelRequest,
  { model, limits }: Endpoint,
): object {
  const instructions = system.length > 0 ? [{ role: "system", content: system.join("\n\n") }] : [];
  return {
    model,
    stream: true,
    messages: [...instructions, ...messages.map(encodeMessage)],
    tools: tools.map(functionTool),
    options: { num_ctx: limits.prompt + limits.output, num_predict: maxOutputTokens, ...sampling },
    // Refuse a prompt that does not fit, and end a reply instead of dropping the prompt's start for it.
    truncate: false,
    shift: false,
  };
}

function decoder(deltas: Deltas, { id: model }: Endpoint): Decoder {
  const calls: ToolCall[] = [];
  let text = "";
  let reasoning = "";
  let usage = NO_USAGE;
  let last: Chunk | undefined;

  return {
    read(line) {
      const chunk: Chunk = JSON.parse(line);
      if (chunk.error) throw new ServiceError(chunk.error);
      const { content = "", thinking = "", tool_calls: made } = chunk.message ?? {};
      text += content;
      deltas.text += content;
      reasoning += thinking;
      deltas.reasoning += thinking;
      for (const { id = "", function: call } of made ?? []) {
        calls.push({ type: "tool-call", callId: id, tool: call.name, args: call.arguments ?? {} });
      }
      if (!chunk.done) return;
      last = chunk;
      usage = { ...NO_USAGE, inputTokens: last.prompt_eval_count ?? 0, outputTokens: last.eval_count ?? 0 };
    },
    isWhole: () => last !== undefined,
    usage: () => usage,
    reply: () => ({
      content: [
        ...(reasoning
          ? [{ type: "reasoning" as const, text: reasoning, provider: { model, data: {} } }]
          : []),
        { type: "text", text },
        ...calls,
      ],
      usage,
      stop: last?.done_reason === "length" ? "length" : "done",
    }),
  };
}

export const ollama: Format = {
  // The client only posts JSON with a bearer token, and reads an error's body.
  connect: (endpoint) => connectOpenAI(endpoint, "/api/chat"),
  encode,
  decoder,
  isJsonLines: true,
};
