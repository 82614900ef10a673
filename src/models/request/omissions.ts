// Parts of a conversation that a model has refused. The reply that it then gave records what had been left out,
// so every later request leaves out the same parts, after a restart too, and keeps those that came afterwards.
import type { AssistantMessage, Message, Omission } from "../../wire/content.ts";

export interface Omitted {
  /** Whether the images of the message at this index are left out. */
  images(index: number): boolean;
  reasoning(index: number): boolean;
  pdfs(index: number): boolean;
}

/** `pending` is for the reply that is being asked for. */
export function findOmitted(messages: Message[], model: string, pending: Omission[]): Omitted {
  const newImages = new Set<number>();
  let imagesEnd = 0;
  let reasoningEnd = 0;
  let pdfsEnd = 0;
  let stepStart = 0;

  function note(omissions: Omission[], end: number): void {
    if (omissions.includes("reasoning")) reasoningEnd = end;
    if (omissions.includes("pdfs")) pdfsEnd = end;
    if (omissions.includes("old-images")) imagesEnd = stepStart;
    if (omissions.includes("new-images"))
      for (let index = stepStart; index < end; index++) newImages.add(index);
    stepStart = end;
  }

  for (const [index, message] of messages.entries()) {
    if (message.role !== "assistant") continue;
    const marked = message.content.find(({ provider }) => provider?.without && provider.model === model);
    note(marked?.provider?.without ?? [], index);
  }
  note(pending, messages.length);
  return {
    images: (index) => index < imagesEnd || newImages.has(index),
    reasoning: (index) => index < reasoningEnd,
    pdfs: (index) => index < pdfsEnd,
  };
}

export function recordOmissions(
  reply: AssistantMessage["content"],
  model: string,
  without: Omission[],
): void {
  const last = reply.at(-1);
  if (last && without.length > 0) last.provider = { ...last.provider, model, without };
}
