import { HttpError } from "../http/error.ts";
import type { Subscription } from "../sessions/subscription.ts";
import type { SessionEvent } from "../wire/events.ts";
import { shownTo } from "../wire/serving/summaries.ts";
import type { Caller } from "./auth/callers.ts";

const lapsed = (): HttpError => new HttpError(401, "AUTH_REQUIRED", "The token was revoked or has expired.");

/** For a long transfer. `check` throws once the caller's token has lapsed. */
export function watchLapse({ onLapse }: Caller): Disposable & { check(): void } {
  const watch = new AbortController();
  onLapse?.(watch.signal, () => watch.abort(lapsed()));
  return { check: () => watch.signal.throwIfAborted(), [Symbol.dispose]: () => watch.abort() };
}

/** The events as the caller may see them, until `signal` aborts. Throws if the caller's token lapses first. */
export async function* readAs(
  { user, onLapse }: Caller,
  events: Subscription,
  signal: AbortSignal,
): AsyncGenerator<SessionEvent> {
  const stop = (): void => events[Symbol.dispose]();
  const reading = onLapse && new AbortController();
  let hasLapsed = false;
  if (signal.aborted) stop();
  signal.addEventListener("abort", stop);
  if (reading) {
    onLapse(reading.signal, () => {
      hasLapsed = true;
      stop();
    });
  }
  try {
    for await (const event of events) yield shownTo(user, event);
    if (hasLapsed) throw lapsed();
  } finally {
    signal.removeEventListener("abort", stop);
    reading?.abort();
  }
}
