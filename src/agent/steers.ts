import type { TurnContext } from "./context.ts";

/** Moves the waiting messages into the conversation, which must have no open call. False if there are none. */
export function takeSteers(
  { conversation, emit }: Pick<TurnContext, "conversation" | "emit">,
  reply?: string,
): boolean {
  const steers = [...conversation.steers.values()];
  for (const [at, { steerId, content, context }] of steers.entries()) {
    emit({ type: "turn.steered", steerId, content, reply: at === 0 ? reply : undefined });
    if (context) emit({ type: "context.added", text: context });
  }
  return steers.length > 0;
}
