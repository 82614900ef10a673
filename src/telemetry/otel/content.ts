// Prompts, replies, arguments, results and error messages, for an operator who asks for them.
import type { Environment } from "../../system/environment.ts";
import { type Redact, redactor, secretsIn } from "../../system/secrets.ts";
import { type Message, textOf } from "../../wire/content.ts";

const MAX_TEXT = 8000;

export interface Variables {
  env: Environment;
  /** Those that the operator has let a bundle have, which count as secrets whatever their names. */
  allowEnv?: string[];
}

/** Undefined unless content is to go on spans. */
export function contentCapture({ env, allowEnv }: Variables): Redact | undefined {
  const wish = env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT?.trim() ?? "";
  return /^(true|span_only|span_and_event)$/i.test(wish)
    ? redactor(secretsIn(env, allowEnv), MAX_TEXT)
    : undefined;
}

function partOf(part: Message["content"][number]): object {
  if (part.type === "tool-call")
    return { type: "tool_call", id: part.callId, name: part.tool, arguments: part.args };
  // Of an image or a file, only that it was there.
  return part.type === "text" || part.type === "reasoning"
    ? { type: part.type, content: part.text }
    : { type: part.type };
}

/** In the conventions' schema for messages. */
export function messageOf(message: Message): object {
  if (message.role !== "tool") return { role: message.role, parts: message.content.map(partOf) };
  const part = { type: "tool_call_response", id: message.callId, response: textOf(message.content) };
  return { role: "tool", parts: [part] };
}
