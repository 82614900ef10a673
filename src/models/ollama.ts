// Ollama's own API. Its Chat Completions route cannot set the context size, and cuts a longer prompt in silence.
import { type Message, textOf } from "../wire/content.ts";
import type { Format, Prepared, Target } from "./format.ts";
import { functionTool } from "./openai-parts.ts";
import { postTo } from "./post.ts";
import { decoder } from "./reply/ollama.ts";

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

function encode(request: Prepared, { model, limits }: Target): object {
  const { system, messages, tools, maxOutputTokens, temperature, top_p } = request;
  const instructions = system.length > 0 ? [{ role: "system", content: system.join("\n\n") }] : [];
  return {
    model,
    stream: true,
    tools: tools.map(functionTool),
    options: { num_ctx: limits.prompt + limits.output, num_predict: maxOutputTokens, temperature, top_p },
    think: request.effort,
    format: request.outputSchema,
    // Refuse a prompt that does not fit, and end a reply instead of dropping the prompt's start for it.
    truncate: false,
    shift: false,
    messages: [...instructions, ...messages.map(encodeMessage)],
  };
}

export const ollama: Format = {
  // The client only posts JSON with a bearer token, and reads an error's body.
  connect: (endpoint) => postTo(endpoint, "/api/chat"),
  isTextOnly: () => false,
  encode,
  decoder,
  isJsonLines: true,
};
