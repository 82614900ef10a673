// The OpenAI Responses format. Nothing is stored at the provider, so reasoning travels encrypted with the history.
import type * as Api from "openai/resources/responses/responses";
import { type AssistantMessage, type Message, textOf, type UserContent } from "../wire/content.ts";
import type { Format, Prepared, Target } from "./format.ts";
import { dataUrl, pdfFields } from "./openai-parts.ts";
import { postTo } from "./post.ts";
import { decoder } from "./reply/responses.ts";

type Part = AssistantMessage["content"][number];

const MIN_OUTPUT_TOKENS = 16;

function encodeContent(part: UserContent[number]): Api.ResponseInputContent {
  if (part.type === "file") return { type: "input_file", ...pdfFields(part) };
  if (part.type === "text") return { type: "input_text", text: part.text };
  return { type: "input_image", image_url: dataUrl(part), detail: "auto" };
}

function encodePart(part: Part): Api.ResponseInputItem {
  if (part.type === "reasoning") return part.provider?.data as Api.ResponseReasoningItem;
  if (part.type === "text") {
    return { type: "message", role: "assistant", content: part.text, ...(part.provider?.data as object) };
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

function encode(request: Prepared, { model, quirks }: Target): Api.ResponseCreateParamsStreaming {
  const { system, effort, outputSchema: schema, maxOutputTokens } = request;
  const input = request.messages.flatMap(encodeMessage);
  // The newer models reuse a prefix only up to a mark, which `instructions` cannot hold. They mark the end themselves.
  const isMarked = quirks.cacheMark !== undefined && system.length > 0;
  if (isMarked) {
    const content = system.map((text, at): Api.ResponseInputText => {
      return { type: "input_text", text, ...(at === 0 && quirks.cacheMark) };
    });
    input.unshift({ role: "developer", content });
  }
  return {
    model,
    stream: true,
    store: false,
    include: quirks.encryptsReasoning ? ["reasoning.encrypted_content"] : undefined,
    prompt_cache_key: request.cacheKey,
    max_output_tokens: maxOutputTokens && Math.max(maxOutputTokens, MIN_OUTPUT_TOKENS),
    temperature: request.temperature,
    top_p: request.top_p,
    reasoning: effort && { effort },
    text: schema && { format: { type: "json_schema", name: "answer", strict: true, schema } },
    instructions: isMarked ? undefined : system.join("\n\n") || undefined,
    // Strict mode would make every optional argument required.
    tools: request.tools.map(({ name, description, input: parameters }) => {
      return { type: "function", name, description, parameters, strict: false };
    }),
    input,
  };
}

export const responses: Format = {
  connect: (endpoint) => postTo(endpoint, "/responses"),
  isTextOnly: () => false,
  encode,
  decoder,
};
