// What a run tells the place that `deliver` names, and how it reaches a URL.

import type { Trigger } from "../bundle/types.ts";
import { pause } from "../system/waiting.ts";
import type { Answer, Question } from "../wire/events.ts";
import { Failure } from "../wire/failure.ts";
import type { SentFile } from "../wire/files.ts";
import type { Run } from "../wire/serving/runs.ts";
import { clip } from "../wire/text.ts";

export type News =
  | { type: "answer"; answer: string; output?: unknown; files?: SentFile[] }
  | { type: "failure"; error: string }
  | { type: "question"; question: Question }
  /** It was answered, here or elsewhere, or it timed out. */
  | { type: "question.closed"; questionId: string; answer?: Answer };

/** After a crash the same report may come again, with the same `id` and with `isRetry`. */
export type Report = News & { id: string; run: Run; trigger: Trigger; isRetry: boolean };

/** A channel's way to post in one of its conversations. It does its own retries, and rejects if they fail. */
export type Outlet = (conversation: string, report: Report, signal: AbortSignal) => Promise<void>;

const TIMEOUT_MS = 10_000;
const RETRY_DELAYS_MS = [1000, 5000, 25_000];

/** For people. A model or a payload wrote part of it, so escape it for wherever it goes. */
export function describeReport(report: Report): string {
  if (report.type === "answer") return report.answer;
  const run = `The run ${report.run.id} of "${report.trigger.name}"`;
  if (report.type === "failure") return `${run} gave no answer: ${report.error}`;
  if (report.type === "question.closed") return `${run} is no longer waiting.`;
  // Any other question may hold a login link, which is for the operator alone.
  const { approval, question } = report.question;
  return `${run} is waiting for the operator${approval ? `: ${clip(question, 1000)}` : "."}`;
}

/** Chat services read `text`, and would take these for links and for mentions of everybody. */
const forChat = (text: string): string =>
  text
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replace(/@(?=(channel|here|all|everyone)\b)/gi, "@\u200b");

/** The address may be a secret, so no error quotes it. */
export async function postReport(url: string, report: Report, signal: AbortSignal): Promise<void> {
  if (report.type === "question.closed") return;
  if (!/^https?:$/.test(URL.parse(url)?.protocol ?? "")) throw undelivered("it is not an http or https URL");
  const { id, type, run } = report;
  const body = JSON.stringify({
    type,
    text: forChat(describeReport(report)),
    ...(report.type === "answer" && { answer: report.answer, output: report.output }),
    // A bundle's key may be a path on the server.
    run: { ...run, bundle: undefined },
  });
  for (let attempt = 0; ; attempt++) {
    const result = await post(url, id, body, signal);
    signal.throwIfAborted();
    if (typeof result === "number" && result < 300) return;
    const isTransient = typeof result === "string" || result >= 500 || result === 429 || result === 408;
    const delay = RETRY_DELAYS_MS[attempt];
    if (!isTransient || !delay)
      throw undelivered(typeof result === "number" ? `it answered ${result}` : result);
    await pause(delay, signal);
  }
}

/** Gives the status, or why there is none. */
async function post(url: string, id: string, body: string, signal: AbortSignal): Promise<number | string> {
  try {
    const response = await fetch(url, {
      method: "POST",
      headers: { "content-type": "application/json", "idempotency-key": id },
      body,
      redirect: "manual",
      signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
    });
    await response.body?.cancel();
    return response.status;
  } catch (error) {
    const { name, code } = error as NodeJS.ErrnoException;
    return name === "TimeoutError" ? "it did not answer in time" : `it cannot be reached (${code ?? name})`;
  }
}

const undelivered = (reason: string): Failure =>
  new Failure("UNDELIVERED", `cannot post to the address in "deliver": ${reason}`);
