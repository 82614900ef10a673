// The Chat Completions format, with the additions that its many servers have made to it.
import type * as Api from "openai/resources/chat/completions/completions";
import {
  type AssistantMessage,
  type Message,
  type ToolCall,
  textOf,
  type UserContent,
} from "../wire/content.ts";
import type { Format, Prepared, Target } from "./format.ts";
import { dataUrl, functionTool, pdfFields } from "./openai-parts.ts";
import { postTo } from "./post.ts";
import { decoder } from "./reply/chat.ts";
import type { Quirks } from "./request/quirks.ts";

/** Gemini's documented stand-in for the signature of a call that another model made. */
const UNSIGNED = { extra_content: { google: { thought_signature: "skip_thought_signature_validator" } } };

function encodeUser(content: UserContent): Api.ChatCompletionUserMessageParam {
  // Some servers take only a string.
  if (content.every(({ type }) => type === "text")) return { role: "user", content: textOf(content) };
  const parts = content.map((part): Api.ChatCompletionContentPart => {
    if (part.type === "file") return { type: "file", file: pdfFields(part) };
    return part.type === "text" ? part : { type: "image_url", image_url: { url: dataUrl(part) } };
  });
  return { role: "user", content: parts };
}

function encodeCall(call: ToolCall, unsigned: object | undefined): Api.ChatCompletionMessageFunctionToolCall {
  return {
    id: call.callId,
    type: "function",
    function: { name: call.tool, arguments: JSON.stringify(call.args) },
    ...((call.provider?.data as object | undefined) ?? unsigned),
  };
}

/** Mistral takes its reasoning back as a part of the content. */
function withThinking(thinking: string, text: string): object[] {
  const parts = [{ type: "thinking", thinking: [{ type: "text", text: thinking }] }];
  return text ? [...parts, { type: "text", text }] : parts;
}

function encodeAssistant({ content }: AssistantMessage, quirks: Quirks): object {
  const text = textOf(content);
  const calls = content.filter((part) => part.type === "tool-call");
  const reasoning = content.find((part) => part.type === "reasoning");
  const { thinking, ...fields } = (reasoning?.provider?.data ?? {}) as { thinking?: string };
  const unsigned = quirks.signsCalls ? UNSIGNED : undefined;
  return {
    role: "assistant",
    content: thinking ? withThinking(thinking, text) : text || null,
    ...(calls.length > 0 && {
      tool_calls: calls.map((call, at) => encodeCall(call, at ? undefined : unsigned)),
    }),
    ...(quirks.reasoningField === "required" && { reasoning_content: "" }),
    ...fields,
  };
}

function encodeMessage(message: Message, quirks: Quirks): object {
  if (message.role === "user") return encodeUser(message.content);
  if (message.role === "assistant") return encodeAssistant(message, quirks);
  return { role: "tool", tool_call_id: message.callId, content: textOf(message.content) };
}

function encodeSystem(system: string[], { cacheMark }: Quirks): object[] {
  if (system.length === 0) return [];
  const parts = system.map((text, at) => ({ type: "text", text, ...(at === 0 && cacheMark) }));
  return [{ role: "system", content: cacheMark ? parts : system.join("\n\n") }];
}

function routerFields({ effort, isContinued }: Prepared, { cacheMark }: Quirks): object {
  return {
    reasoning: effort && { effort },
    // Otherwise OpenRouter drops the middle of a prompt that is too long for a small model.
    plugins: [{ id: "context-compression", enabled: false }],
    // At the top, Claude's mark stands for one on the last message.
    ...(isContinued && cacheMark && "cache_control" in cacheMark && cacheMark),
  };
}

function encode(request: Prepared, { model, quirks }: Target): object {
  const { outputSchema: schema } = request;
  const tools = request.tools.map(functionTool);
  return {
    model,
    stream: true,
    stream_options: quirks.asksForUsage ? { include_usage: true } : undefined,
    prompt_cache_key: request.cacheKey,
    [quirks.maxTokensField]: request.maxOutputTokens,
    temperature: request.temperature,
    top_p: request.top_p,
    ...(quirks.isRouter ? routerFields(request, quirks) : { reasoning_effort: request.effort }),
    response_format: schema && { type: "json_schema", json_schema: { name: "answer", strict: true, schema } },
    tools: tools.length > 0 ? tools : undefined,
    messages: [
      ...encodeSystem(request.system, quirks),
      ...request.messages.map((message) => encodeMessage(message, quirks)),
    ],
  };
}

export const chat: Format = {
  connect: (endpoint) => postTo(endpoint, "/chat/completions"),
  isTextOnly: () => true,
  encode,
  decoder,
};
