// What a turn can be started to do.

import { type KeptMessage, type Prompt, textOf, type UserContent } from "../wire/content.ts";
import type { Final } from "../wire/events.ts";
import { Failure } from "../wire/failure.ts";
import type { HookResult } from "../wire/hooks.ts";
import { brief } from "./briefing.ts";
import type { Started } from "./command.ts";
import { compact } from "./compaction.ts";
import { addContext, runCommandHooks, runHook, type TurnContext } from "./context.ts";
import { catchUpOnUploads } from "./files/replicas.ts";
import { runLoop } from "./loop.ts";
import { withFallback } from "./model/fallback.ts";
import { interruptedCall } from "./pipeline/calls.ts";

export type Work = (turn: TurnContext) => Promise<Final>;

/** `history` is for a client that keeps the conversation itself, so its session starts anew with each prompt. */
export function answerPrompt(prompt: Prompt, history: KeptMessage[] = [], answer = runLoop): Work {
  return async (given) => {
    const command = await commandIn(given, prompt);
    const turn = command ? { ...given, options: { ...given.options, command: command.name } } : given;
    const { conversation, options, protocol } = turn;
    let started = await startSession(turn);
    const submitted = await submitPrompt(turn, prompt);

    const missing = turn.isUnstored ? [] : await catchUpOnUploads(turn);
    for (const message of history) {
      conversation.add(
        message.role === "user" ? { ...message, content: await contentOf(turn, message.content) } : message,
      );
      if (message.role !== "user") continue;
      // After the first prompt, where it stood when that was the only one.
      addContext(turn, started);
      started = undefined;
    }
    const content = await contentOf(turn, [...prompt, ...(command?.attachments ?? [])]);
    turn.emit({ type: "turn.started", content, options, protocol });
    for (const text of missing) turn.emit({ type: "context.added", text });
    addContext(turn, started);
    addContext(turn, submitted);
    if (command) turn.emit({ type: "context.added", text: await command.expand(turn) });
    // Before the flush, so that one write holds it all.
    const briefed = await brief(turn);
    await turn.flush();
    return answer(turn, briefed);
  };
}

async function startSession(turn: TurnContext): Promise<HookResult | undefined> {
  if (turn.conversation.messages.length === 0) return runHook(turn, "session/start");
  return turn.options.subagent ? undefined : runCommandHooks(turn, "SessionStart", { source: "resume" });
}

async function commandIn(turn: TurnContext, prompt: Prompt): Promise<Started | undefined> {
  if (!textOf(prompt).startsWith("/") || turn.options.subagent) return undefined;
  return (await import("./command.ts")).startCommand(turn, prompt);
}

/** What a prompt stands for, with its files attached. */
export async function contentOf(turn: TurnContext, prompt: Prompt): Promise<UserContent> {
  if (prompt.every((part) => part.type !== "attachment")) return prompt;
  return (await import("./files/attach.ts")).attachFiles(turn, prompt);
}

/** Runs the prompt hook. A refused prompt may hold a secret, so it must not be stored. */
export async function submitPrompt(
  turn: TurnContext,
  prompt: Prompt,
): Promise<Extract<HookResult, { outcome: "continue" }>> {
  const result = await runHook(turn, "prompt/submit", { prompt: textOf(prompt) });
  if (result.outcome === "deny") {
    const what = result.isFailure ? "not sent, because a hook that guards it failed" : "refused";
    throw new Failure("PROMPT_DENIED", `The prompt was ${what}: ${result.reason}`);
  }
  return result;
}

/** Goes on with a turn whose process has died. What may have run is not run again. */
export const carryOn: Work = async (turn) => {
  const { openCalls, heldCall, messages } = turn.conversation;
  for (const { call, started } of openCalls.values()) {
    if (started && call.callId !== heldCall) turn.emit(interruptedCall(call, true));
  }
  if (openCalls.size === 0 && messages.at(-1)?.role === "assistant") {
    turn.emit({ type: "context.added", text: "Your answer was lost in a restart. Give it again." });
  }
  await catchUpOnUploads(turn);
  return runLoop(turn);
};

export const compactNow: Work = async (turn) => {
  const isCompacted = await withFallback(turn)((model) =>
    compact(turn, model, turn.conversation.tokens, "manual"),
  );
  return {
    content: isCompacted
      ? "The earlier conversation is now a summary."
      : "There is nothing to summarise yet.",
  };
};
