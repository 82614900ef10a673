// The Anthropic Messages format.
import { BaseAnthropic } from "@anthropic-ai/sdk/client";
import type * as Api from "@anthropic-ai/sdk/resources/messages/messages";
import { type AssistantMessage, type Content, type Message, NO_USAGE, type Usage } from "../wire/content.ts";
import {
  type Decoder,
  type Deltas,
  type Endpoint,
  type Format,
  type Post,
  parseArguments,
} from "./format.ts";
import type { ModelReply, ModelRequest } from "./model.ts";
import { clientOptions } from "./sdk.ts";
import { ServiceError } from "./service-error.ts";

type Part = AssistantMessage["content"][number];
type Turn = { role: "user" | "assistant"; content: Api.ContentBlockParam[] };
type StreamEvent = Api.RawMessageStreamEvent | { type: "error"; error: unknown };

const STOPS: Partial<Record<Api.StopReason, ModelReply["stop"]>> = {
  max_tokens: "length",
  model_context_window_exceeded: "length",
  refusal: "refusal",
};

class Client extends BaseAnthropic {
  declare _options: { defaultHeaders?: unknown };

  constructor(endpoint: Endpoint) {
    super({ ...clientOptions(endpoint), apiKey: endpoint.key, openTelemetry: false });
    // This drops ANTHROPIC_CUSTOM_HEADERS, which is set for another program's gateway and may hold its token.
    this._options.defaultHeaders = undefined;
  }
}

function connect(endpoint: Endpoint): Post {
  const client = new Client(endpoint);
  return (body, signal) => client.post("/v1/messages", { body, signal, stream: true }).asResponse();
}

function encodeContent(part: Content[number]): Api.TextBlockParam | Api.ImageBlockParam {
  if (part.type === "text") return { type: "text", text: part.text };
  const mediaType = part.mimeType as Api.Base64ImageSource["media_type"];
  return { type: "image", source: { type: "base64", media_type: mediaType, data: part.data } };
}

function encodePart(part: Part): Api.ContentBlockParam {
  if (part.type === "text") return encodeContent(part);
  if (part.type === "tool-call") {
    return { type: "tool_use", id: part.callId, name: part.tool, input: part.args };
  }
  const seal = part.provider?.data as { signature: string } | Api.RedactedThinkingBlock;
  return "signature" in seal ? { type: "thinking", thinking: part.text, ...seal } : seal;
}

function encodeMessage(message: Message): Api.ContentBlockParam[] {
  if (message.role === "assistant") return message.content.map(encodePart);
  const content = message.content.map(encodeContent);
  if (message.role === "user") return content;
  return [{ type: "tool_result", tool_use_id: message.callId, content, is_error: message.isError }];
}

function encode(request: ModelRequest, { model, limits }: Endpoint): Api.MessageCreateParamsStreaming {
  const messages: Turn[] = [];
  for (const message of request.messages) {
    const role = message.role === "assistant" ? "assistant" : "user";
    const last = messages.at(-1);
    if (last?.role === role) last.content.push(...encodeMessage(message));
    else messages.push({ role, content: encodeMessage(message) });
  }
  const system = request.system.map((text): Api.TextBlockParam => ({ type: "text", text }));

  // The four cache marks: what all sessions share, this session's system prompt, the previous request and this one.
  const prompts =
    request.purpose === "compaction" ? [] : messages.filter(({ role }) => role === "user").slice(-2);
  for (const block of [system[0], system.at(-1), ...prompts.map(({ content }) => content.at(-1))]) {
    if (block) Object.assign(block, { cache_control: { type: "ephemeral" } });
  }

  const tools = request.tools.map(({ name, description, input }) => {
    return { name, description, input_schema: input as Api.Tool.InputSchema };
  });
  return {
    model,
    stream: true,
    max_tokens: request.maxOutputTokens ?? limits.output,
    ...request.sampling,
    system: system.length > 0 ? system : undefined,
    tools: tools.length > 0 ? tools : undefined,
    messages,
  };
}

/** A block as it opened, and what has been streamed into it. */
interface OpenBlock {
  start: Api.ContentBlock;
  streamed: string;
  signature: string;
}

function decodeBlock({ start, streamed, signature }: OpenBlock, model: string): Part[] {
  switch (start.type) {
    case "text":
      return [{ type: "text", text: streamed }];
    case "thinking":
      return [
        {
          type: "reasoning",
          text: streamed,
          provider: signature ? { model, data: { signature } } : undefined,
        },
      ];
    case "redacted_thinking":
      return [{ type: "reasoning", text: "", provider: { model, data: start } }];
    case "tool_use": {
      const args = streamed ? parseArguments(streamed) : start.input;
      return [{ type: "tool-call", callId: start.id, tool: start.name, args }];
    }
    default:
      return [];
  }
}

/** Counts are cumulative, and a later event leaves out those that have not changed. */
function updateUsage(old: Usage, counts: Partial<Api.MessageDeltaUsage> = {}): Usage {
  const uncached = counts.input_tokens ?? old.inputTokens - old.cacheReadTokens - old.cacheWriteTokens;
  const cacheReadTokens = counts.cache_read_input_tokens ?? old.cacheReadTokens;
  const cacheWriteTokens = counts.cache_creation_input_tokens ?? old.cacheWriteTokens;
  return {
    inputTokens: uncached + cacheReadTokens + cacheWriteTokens,
    outputTokens: counts.output_tokens ?? old.outputTokens,
    cacheReadTokens,
    cacheWriteTokens,
  };
}

function decoder(deltas: Deltas, { id }: Endpoint): Decoder {
  const blocks: OpenBlock[] = [];
  let usage = NO_USAGE;
  let stop: ModelReply["stop"] = "done";
  let isWhole = false;

  function append(block: OpenBlock, delta: Api.RawContentBlockDelta): void {
    if (delta.type === "text_delta") {
      block.streamed += delta.text;
      deltas.text += delta.text;
    } else if (delta.type === "thinking_delta") {
      block.streamed += delta.thinking;
      deltas.reasoning += delta.thinking;
    } else if (delta.type === "input_json_delta") block.streamed += delta.partial_json;
    else if (delta.type === "signature_delta") block.signature = delta.signature;
  }

  return {
    read(data) {
      if (isWhole) return;
      const event: StreamEvent = JSON.parse(data);
      switch (event.type) {
        case "content_block_delta":
          return append(blocks[event.index] as OpenBlock, event.delta);
        case "content_block_start":
          blocks[event.index] = { start: event.content_block, streamed: "", signature: "" };
          break;
        case "message_start":
          usage = updateUsage(usage, event.message.usage);
          break;
        case "message_delta":
          usage = updateUsage(usage, event.usage);
          stop = STOPS[event.delta.stop_reason ?? "end_turn"] ?? "done";
          break;
        case "message_stop":
          isWhole = true;
          break;
        case "error":
          throw new ServiceError(event.error);
      }
    },
    isWhole: () => isWhole,
    usage: () => usage,
    reply: () => ({ content: blocks.flatMap((block) => decodeBlock(block, id)), usage, stop }),
  };
}

export const anthropic: Format = { connect, encode, decoder };
