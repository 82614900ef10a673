// Text that reaches the model through a hook at the start of a session.
import { headOf } from "../../wire/text.ts";

const LABEL_ROOM = 200;

/** Enough for the longest text that `memorySection` gives. */
export const memoryParts = (maxContext: number): number => (Number.isFinite(maxContext) ? 3 : 1);

function cutPoint(text: string, room: number): number {
  if (text.length <= room) return text.length;
  const afterLine = text.lastIndexOf("\n", room - 1) + 1;
  if (afterLine > room * 0.9) return afterLine;
  return headOf(text, room).length;
}

/**
 * `text` in parts that a host passes on whole. It runs their hooks at once and takes the answers as they come,
 * so each part says where it belongs.
 */
export function contextParts(title: string, text: string, maxContext: number): string[] {
  const parts: string[] = [];
  for (let rest = text; rest !== ""; ) {
    const cut = cutPoint(rest, maxContext - LABEL_ROOM);
    parts.push(rest.slice(0, cut));
    rest = rest.slice(cut);
  }
  const place = (index: number): string => (parts.length > 1 ? `, part ${index + 1} of ${parts.length}` : "");
  return parts.map((part, index) => `${title}${place(index)}:\n\n${part}`);
}
