// What a model knows of a file. It is read off the conversation, so it holds after a restart, a subagent
// has its own, and it goes when a compaction takes the file's text away.
import { sha256 } from "../../../system/ids.ts";
import type { FileView, Message } from "../../../wire/content.ts";

export const digestOf = (bytes: Uint8Array | string): string => sha256(bytes).slice(0, 16);

function viewsOf(messages: Message[], path: string): FileView[] {
  const lastReply = messages.findLastIndex(({ role }) => role === "assistant");
  return messages.flatMap((message, index) => {
    const view = message.role === "tool" ? message.view : undefined;
    // What was read in this same step had not reached the model when it made the call.
    return view?.path === path && (index < lastReply || !view.lines) ? view : [];
  });
}

function coverEveryLine(views: FileView[]): boolean {
  const ranges = views.map(({ lines }) => lines ?? { first: 1, next: undefined });
  let unseen = 1;
  for (const { first, next = Number.POSITIVE_INFINITY } of ranges.sort((a, b) => a.first - b.first)) {
    if (first <= unseen) unseen = Math.max(unseen, next);
  }
  return unseen === Number.POSITIVE_INFINITY;
}

/** How much the model has seen of a file that now holds `bytes`. */
export function knowledgeOf(
  messages: Message[],
  path: string,
  bytes: Uint8Array,
): "all" | "part" | "outdated" | "none" {
  if (bytes.length === 0) return "all";
  const views = viewsOf(messages, path);
  if (views.length === 0) return "none";
  const digest = digestOf(bytes);
  if (views.at(-1)?.digest !== digest) return "outdated";
  return coverEveryLine(views.filter((view) => view.digest === digest)) ? "all" : "part";
}
