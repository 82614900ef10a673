// Shows a turn in a thread: its words, files, questions and end.

import type { Sessions } from "../../sessions/sessions.ts";
import type { FileStore } from "../../store/files.ts";
import { textOf } from "../../wire/content.ts";
import { describeStop, isTurnEnd, type Question, type SessionEvent } from "../../wire/events.ts";
import { describeError } from "../../wire/failure.ts";
import { nameOf, type SentFile } from "../../wire/files.ts";
import { shownTo } from "../../wire/serving/summaries.ts";
import { outcomeOf, showQuestion } from "./cards.ts";
import { Draft, say } from "./draft.ts";
import type { Entry, Progress } from "./inbox.ts";
import { Outbox } from "./outbox.ts";
import type { CloseCard, Platform } from "./platform.ts";

/** A file is held whole while it is sent on. */
const MAX_SENT_BYTES = 100 * 1024 * 1024;

/** These add to the thread, so whoever takes over must not show them again. */
const POSTED = new Set<SessionEvent["type"]>(["assistant.message", "turn.steered", "file.sent", "question"]);

const CUT_SHORT = "The server stopped before this was finished. Write again to go on.";

export interface Following {
  turn: Progress;
  events: AsyncIterable<SessionEvent>;
}

/** What the parts of one channel share. */
export interface ChannelContext {
  platform: Platform;
  sessions: Sessions;
  warn(error: unknown): void;
}

async function readWhole(files: FileStore, user: string, { id, size }: SentFile): Promise<Blob> {
  if (size > MAX_SENT_BYTES) throw new Error(`it is larger than ${MAX_SENT_BYTES / 1024 / 1024} MiB`);
  const stored = await files.get(user, id);
  if (!stored) throw new Error("it has been deleted");
  const chunks: Blob[] = [];
  for await (const chunk of files.open(stored).chunks()) chunks.push(new Blob([Uint8Array.from(chunk)]));
  return new Blob(chunks);
}

export const outboxOf = ({ platform, warn }: ChannelContext, { id, thread, retries }: Entry): Outbox =>
  new Outbox(platform, thread, { id, isRetry: retries > 0, warn });

export async function sendFile(
  { sessions }: ChannelContext,
  outbox: Outbox,
  user: string,
  file: SentFile,
): Promise<void> {
  try {
    const bytes = await readWhole(sessions.agents.runtime.store.files, user, file);
    await outbox.upload(nameOf(file), bytes);
  } catch (error) {
    await say(outbox, file.id, `${nameOf(file)} could not be sent: ${describeError(error)}`);
  }
}

/**
 * Shows the turn that a message has started, and gives false if the events end before it does. What the platform
 * refuses is reported, and the rest is still shown. If that is the end itself, this rejects.
 */
export async function relay(
  context: ChannelContext,
  entry: Entry,
  { turn, events }: Following,
): Promise<boolean> {
  const { owner } = turn;
  const { sessions, warn } = context;
  const outbox = outboxOf(context, entry);
  const cards = new Map<string, CloseCard>();
  let { replies } = turn;
  let draft = new Draft(outbox, `${replies}`);

  function finishDraft(text?: string): Promise<void> {
    const finished = draft;
    draft = new Draft(outbox, `${++replies}`);
    return finished.finish(text).catch(warn);
  }

  async function ask(question: Question): Promise<void> {
    const { questionId, binding } = question;
    try {
      const asker = { kind: "session", id: owner.sessionId } as const;
      cards.set(questionId, await showQuestion(outbox, asker, question, [entry.sender]));
    } catch (error) {
      await sessions.answer(owner, { questionId, binding, answer: false });
      await say(
        outbox,
        questionId,
        `A question was declined, as it could not be shown: ${describeError(error)}`,
      );
    }
  }

  async function show(event: SessionEvent): Promise<void> {
    switch (event.type) {
      case "assistant.delta":
        return draft.add(event.token);
      case "model.started":
      case "model.retrying":
        return draft.restart();
      case "assistant.message":
        // Any other reply is the answer, or is sent back and written again.
        return event.content.some(({ type }) => type === "tool-call")
          ? finishDraft(textOf(event.content))
          : undefined;
      case "turn.steered":
        return finishDraft(event.reply);
      case "file.sent":
        return sendFile(context, outbox, owner.user, event.file);
      case "question":
        return ask(event);
      case "question.closed":
        return cards.get(event.questionId)?.(outcomeOf(event.answer));
      case "assistant.final":
        await draft.finish(event.content);
        return say(outbox, "end", describeStop(event));
      case "session.interrupted":
      case "error":
        await finishDraft();
        if (event.type === "error")
          return say(outbox, "end", `That failed: ${shownTo(owner.user, event).message}`);
        return say(outbox, "end", event.cause ? CUT_SHORT : "Stopped.");
    }
  }

  for await (const event of events) {
    if (event.requestId !== entry.id) continue;
    if (isTurnEnd(event)) return show(event).then(() => true);
    await show(event).catch(warn);
    if (POSTED.has(event.type)) await entry.advance({ ...turn, shown: event.sequence, replies }).catch(warn);
  }
  return false;
}
