// The OpenAI Responses format. Nothing is stored at the provider, so reasoning travels encrypted with the history.
import type * as Api from "openai/resources/responses/responses";
import { type AssistantMessage, type Content, type Message, NO_USAGE, textOf } from "../wire/content.ts";
import { type Decoder, type Deltas, type Endpoint, type Format, parseArguments } from "./format.ts";
import type { ModelReply, ModelRequest } from "./model.ts";
import { connectOpenAI, dataUrl } from "./openai-client.ts";
import { ServiceError } from "./service-error.ts";

type Part = AssistantMessage["content"][number];

/** These refuse a request for encrypted reasoning. */
const NO_REASONING = /^(ft:)?(gpt-[34]|chatgpt)|-chat/;

function encodeContent(part: Content[number]): Api.ResponseInputText | Api.ResponseInputImage {
  if (part.type === "text") return { type: "input_text", text: part.text };
  return { type: "input_image", image_url: dataUrl(part), detail: "auto" };
}

function encodePart(part: Part): Api.ResponseInputItem {
  if (part.type === "reasoning") return part.provider?.data as Api.ResponseReasoningItem;
  if (part.type === "text") {
    return { role: "assistant", content: part.text, ...(part.provider?.data as object) };
  }
  return {
    type: "function_call",
    call_id: part.callId,
    name: part.tool,
    arguments: JSON.stringify(part.args),
  };
}

function encodeMessage(message: Message): Api.ResponseInputItem[] {
  if (message.role === "assistant") return message.content.map(encodePart);
  if (message.role === "user") return [{ role: "user", content: message.content.map(encodeContent) }];
  const hasImage = message.content.some(({ type }) => type === "image");
  const output = hasImage ? message.content.map(encodeContent) : textOf(message.content);
  return [{ type: "function_call_output", call_id: message.callId, output }];
}

function encode(request: ModelRequest, { model }: Endpoint): Api.ResponseCreateParamsStreaming {
  return {
    model,
    stream: true,
    store: false,
    include: NO_REASONING.test(model) ? undefined : ["reasoning.encrypted_content"],
    max_output_tokens: request.maxOutputTokens,
    ...request.sampling,
    instructions: request.system.join("\n\n") || undefined,
    // Strict mode would make every optional argument required.
    tools: request.tools.map(({ name, description, input }) => {
      return { type: "function", name, description, parameters: input, strict: false };
    }),
    input: request.messages.flatMap(encodeMessage),
  };
}

function decodeItem(item: Api.ResponseOutputItem, model: string): Part[] {
  switch (item.type) {
    case "message": {
      const text = item.content.map((part) => (part.type === "refusal" ? part.refusal : part.text)).join("");
      return [
        { type: "text", text, ...(item.phase && { provider: { model, data: { phase: item.phase } } }) },
      ];
    }
    case "reasoning": {
      const { type, id, summary, content, encrypted_content } = item;
      const text = [...summary, ...(content ?? [])].map((part) => part.text).join("\n\n");
      const provider = encrypted_content
        ? { model, data: { type, id, summary, encrypted_content } }
        : undefined;
      return [{ type: "reasoning", text, provider }];
    }
    case "function_call":
      return [
        { type: "tool-call", callId: item.call_id, tool: item.name, args: parseArguments(item.arguments) },
      ];
    default:
      return [];
  }
}

function decodeReply({ usage, incomplete_details: cut }: Api.Response, content: Part[]): ModelReply {
  const stop = cut?.reason === "content_filter" ? "refusal" : "length";
  return {
    content,
    stop: cut ? stop : "done",
    usage: {
      inputTokens: usage?.input_tokens ?? 0,
      outputTokens: usage?.output_tokens ?? 0,
      cacheReadTokens: usage?.input_tokens_details?.cached_tokens ?? 0,
      cacheWriteTokens: usage?.input_tokens_details?.cache_write_tokens ?? 0,
    },
  };
}

function decoder(deltas: Deltas, { id }: Endpoint): Decoder {
  const content: Part[] = [];
  let usage = NO_USAGE;
  let ending: Api.Response | undefined;
  return {
    read(data) {
      if (ending) return;
      const event: Api.ResponseStreamEvent = JSON.parse(data);
      switch (event.type) {
        case "response.output_text.delta":
        case "response.refusal.delta":
          deltas.text += event.delta;
          break;
        case "response.reasoning_summary_text.delta":
        case "response.reasoning_text.delta":
          deltas.reasoning += event.delta;
          break;
        case "response.output_item.done":
          content.push(...decodeItem(event.item, id));
          break;
        case "response.completed":
        case "response.incomplete":
          ending = event.response;
          usage = decodeReply(ending, content).usage;
          break;
        case "response.failed":
          throw new ServiceError(event.response.error);
        case "error":
          throw new ServiceError(event);
      }
    },
    isWhole: () => ending !== undefined,
    usage: () => usage,
    reply: () => decodeReply(ending as Api.Response, content),
  };
}

export const responses: Format = {
  connect: (endpoint) => connectOpenAI(endpoint, "/responses"),
  encode,
  decoder,
};
