// `ab agent -p`: one turn, with the answer on stdout and an exit status that a script can trust.

import { allowFlags } from "../../../agent/pipeline/policy.ts";
import type { Owner } from "../../../sandbox/types.ts";
import type { Sessions } from "../../../sessions/sessions.ts";
import { newId } from "../../../system/ids.ts";
import type { Prompt } from "../../../wire/content.ts";
import { describeStop, type SessionEvent, type TurnEnd } from "../../../wire/events.ts";
import { describeError } from "../../../wire/failure.ts";
import { describeSent } from "../../../wire/files.ts";
import { traceContextOf } from "../../../wire/serving/trace.ts";
import { clip, printable } from "../../../wire/text.ts";
import { unwrapCalls } from "../../../wire/tools/found-tools.ts";
import { isTerminal, log, painter, print, tell } from "../../output.ts";
import { stopRequested } from "../../signals.ts";

export const EXIT = { done: 0, failed: 1, incomplete: 1, denied: 3, interrupted: 130 };

export type Denied = { tool: string; rules: string[] };

export async function runOnce(
  sessions: Sessions,
  owner: Owner,
  prompt: Prompt,
  flags: { "output-format": string },
): Promise<number> {
  const format = flags["output-format"];
  const { sessionId } = owner;
  const isWatched = isTerminal(2);
  const denied: Denied[] = [];

  function show(event: SessionEvent): void {
    if (format === "stream-json") {
      const unwrapped = event.type === "assistant.message" && { content: unwrapCalls(event.content) };
      print(JSON.stringify({ ...event, ...unwrapped, sessionId }));
    }
    logEvent(event, denied);
    if (event.type === "file.sent") tell(printable(describeSent(event)));
    if (event.type === "tool.call.started" && isWatched) {
      tell(painter(2)("dim", printable(clip(`${event.tool} ${JSON.stringify(event.args)}`, 160))));
    }
    if (event.type === "question") {
      void import("./ask.ts").then(async ({ askInTerminal }) => {
        const answer = await askInTerminal(event);
        await (answer === undefined ? turn.interrupt() : sessions.answer(owner, { ...event, answer }));
      });
    }
  }

  const attended = isWatched && isTerminal(0);
  const trace = traceContextOf({ traceparent: process.env.TRACEPARENT, tracestate: process.env.TRACESTATE });
  const request = { requestId: newId("req"), attended, protocol: "terminal" as const, trace };
  const turn = await sessions.send(owner, prompt, request);
  void stopRequested().then(() => turn.interrupt());
  for await (const event of turn.subscribe()) show(event);
  const end = await turn.ended;
  // Whatever fails now, such as the store, the turn's result is still owed.
  await sessions
    .end(owner)
    .catch((error) => log("warn", `the session was not closed: ${describeError(error)}`));

  const status = statusOf(end, wasDenied(sessions, denied));
  if (end.type === "error") log("error", end.message);
  if (end.type === "assistant.final" && end.stop) log("error", describeStop(end));
  if (format === "text" && end.type === "assistant.final") {
    print(isTerminal(1) ? printable(end.content) : end.content);
  }
  if (format === "json") {
    const { type: _type, ...outcome } = end;
    print(JSON.stringify({ sessionId, status, ...outcome, files: end.files ?? [], denied }));
  }
  return EXIT[status];
}

/** Logs what the operator should hear of, and adds to `denied`. */
export function logEvent(event: SessionEvent, denied: Denied[]): void {
  if (event.type === "notice") log(event.level, event.message);
  if (event.type === "model.retrying") log("warn", `${event.reason}; trying again`);
  if (event.type !== "approval.unavailable") return;
  denied.push({ tool: event.tool, rules: event.rules });
  warnDenied(event);
}

/** Whether a call, a host or a change to a protected file was refused because nobody could be asked. */
export const wasDenied = (sessions: Sessions, denied: Denied[]): boolean =>
  denied.length > 0 || sessions.agent().workspaces.hasRefusedUnasked();

function statusOf(end: TurnEnd, isDenied: boolean): keyof typeof EXIT {
  if (end.type !== "assistant.final") return end.type === "error" ? "failed" : "interrupted";
  if (end.stop) return "incomplete";
  return isDenied ? "denied" : "done";
}

export function warnDenied(denied: Denied): void {
  log("warn", `${denied.tool} was denied: it needs approval, and nobody can be asked. ${remedy(denied)}`);
}

function remedy({ rules }: Denied): string {
  if (rules.length === 0) return "No --allow can permit it: run in a terminal to be asked.";
  return `To permit it, add ${allowFlags(rules)}`;
}
