// The Anthropic Messages format.
import type * as Api from "@anthropic-ai/sdk/resources/messages/messages";
import type { AssistantMessage, Content, Message, UserContent } from "../wire/content.ts";
import { connectAnthropic } from "./anthropic-client.ts";
import type { Format, Prepared, Target } from "./format.ts";
import type { Sampling } from "./model.ts";
import { decoder } from "./reply/anthropic.ts";

type Part = AssistantMessage["content"][number];
type Turn = { role: "user" | "assistant"; content: Api.ContentBlockParam[] };

const BINDING_BETA = { "anthropic-beta": "thinking-binding-controls-2026-08-01" };

function encodeContent(part: Content[number]): Api.TextBlockParam | Api.ImageBlockParam {
  if (part.type === "text") return { type: "text", text: part.text };
  const mediaType = part.mimeType as Api.Base64ImageSource["media_type"];
  return { type: "image", source: { type: "base64", media_type: mediaType, data: part.data } };
}

function encodeUser(part: UserContent[number]): Api.ContentBlockParam {
  if (part.type !== "file") return encodeContent(part);
  return {
    type: "document",
    source: { type: "base64", media_type: "application/pdf", data: part.pdf?.data ?? "" },
  };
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
  if (message.role === "user") return message.content.map(encodeUser);
  const content = message.content.map(encodeContent);
  return [{ type: "tool_result", tool_use_id: message.callId, content, is_error: message.isError }];
}

/** By default the newer models hide their thinking, and with it the notes that they write between tool calls. */
function encodeThinking({ effort }: Prepared, { quirks }: Target): Api.ThinkingConfigAdaptive | undefined {
  if (quirks.thinks !== "always" && !(quirks.thinks && effort)) return undefined;
  const binding = quirks.bindsThinking && { block_binding: { prefix_mismatch_behavior: "drop_block" } };
  return { type: "adaptive", display: "summarized", ...binding };
}

function encode(request: Prepared, target: Target): Api.MessageCreateParamsStreaming & Sampling {
  const { model, limits, quirks } = target;
  const { effort, outputSchema: schema } = request;
  const messages: Turn[] = [];
  for (const message of request.messages) {
    const role = message.role === "assistant" ? "assistant" : "user";
    const last = messages.at(-1);
    if (last?.role === role) last.content.push(...encodeMessage(message));
    else messages.push({ role, content: encodeMessage(message) });
  }
  const system = request.system.map((text): Api.TextBlockParam => ({ type: "text", text }));

  // The four cache marks: what all sessions share, this session's system prompt, the previous request and this one.
  const prompts = request.isContinued ? messages.filter(({ role }) => role === "user").slice(-2) : [];
  for (const block of [system[0], system.at(-1), ...prompts.map(({ content }) => content.at(-1))]) {
    if (block) Object.assign(block, quirks.cacheMark);
  }

  const tools = request.tools.map(({ name, description, input }) => {
    return { name, description, input_schema: input as Api.Tool.InputSchema };
  });
  return {
    model,
    stream: true,
    max_tokens: request.maxOutputTokens ?? Math.min(limits.output, quirks.maxOutputTokens ?? limits.output),
    temperature: request.temperature,
    top_p: request.top_p,
    thinking: encodeThinking(request, target),
    output_config:
      effort || schema ? { effort, format: schema && { type: "json_schema", schema } } : undefined,
    system: system.length > 0 ? system : undefined,
    tools: tools.length > 0 ? tools : undefined,
    messages,
  };
}

export const anthropic: Format = {
  connect: (endpoint) => connectAnthropic(endpoint, "/v1/messages"),
  isTextOnly: ({ isError }) => isError === true,
  encode,
  headers: ({ quirks }) => (quirks.bindsThinking ? BINDING_BETA : undefined),
  decoder,
};
