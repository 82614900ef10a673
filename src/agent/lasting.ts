// What a compaction carries over word for word, because a summary might leave some of it out.

import { type Message, textOf } from "../wire/content.ts";
import { clip } from "../wire/text.ts";
import { builtinOf, subjectOf } from "../wire/tools/builtin-tools.ts";

const MAX_LENGTH = 4000;
const CARRIED = /\n\n<latest-call tool="\w+">\n(?:(?!\n<latest-call ).)*\n<\/latest-call>(?=\n<\/summary>$)/s;

/** For the end of the summary of `messages`: the last call of a lasting tool, or what the summary before carried. */
export function lastingPart(messages: Message[]): string {
  const failed = new Set(
    messages.flatMap((message) => (message.role === "tool" && message.isError ? message.callId : [])),
  );
  const call = messages
    .flatMap((message) => (message.role === "assistant" ? message.content : []))
    .filter((part) => part.type === "tool-call")
    .findLast(({ tool, callId }) => builtinOf(tool)?.lasting && !failed.has(callId));
  if (!call) return CARRIED.exec(textOf(messages[0]?.content ?? []))?.[0] ?? "";
  const text = subjectOf(call.tool, call.args)?.text;
  return text ? `\n\n<latest-call tool="${call.tool}">\n${clip(text, MAX_LENGTH)}\n</latest-call>` : "";
}
