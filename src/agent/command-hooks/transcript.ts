// A conversation as Claude Code stores it: a line of JSON for each message, or for each block of a reply.
import { type AssistantMessage, type Message, textOf } from "../../wire/content.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import { unwrapCall } from "../../wire/tools/found-tools.ts";
import { nativeCall, type Setting } from "./calls.ts";

function blockOf(part: AssistantMessage["content"][number], setting: Setting): Fields {
  if (part.type === "text") return { type: "text", text: part.text };
  if (part.type === "reasoning") return { type: "thinking", thinking: part.text };
  const { callId, tool, args } = unwrapCall(part);
  return { type: "tool_use", id: callId, ...nativeCall(tool, args, setting) };
}

function entriesOf(message: Message, id: string, setting: Setting): Fields[] {
  if (message.role === "assistant") {
    const head = { id, type: "message", role: "assistant" };
    return message.content.map((part) => ({ ...head, content: [blockOf(part, setting)] }));
  }
  const content = textOf(message.content);
  if (message.role === "user") return [{ role: "user", content }];
  const result = { type: "tool_result", tool_use_id: message.callId, content, is_error: message.isError };
  return [{ role: "user", content: [result] }];
}

export function transcriptOf(messages: Message[], sessionId: string, setting: Setting): string {
  const idOf = (index: number): string => Bun.randomUUIDv5(`${sessionId} ${index}`, "oid");
  return messages
    .flatMap((message, index) => entriesOf(message, `msg_${index}`, setting))
    .map((message, index) => ({
      parentUuid: index === 0 ? null : idOf(index - 1),
      type: message.role,
      message,
      uuid: idOf(index),
      cwd: setting.cwd,
      sessionId,
    }))
    .map((entry) => `${JSON.stringify(entry)}\n`)
    .join("");
}
