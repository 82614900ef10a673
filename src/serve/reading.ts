import { HttpError } from "../http/error.ts";
import type { Subscription } from "../sessions/subscription.ts";
import type { SessionEvent } from "../wire/events.ts";
import type { Caller } from "./auth/callers.ts";

/** The events, until `signal` aborts. Throws if the caller's token lapses first. */
export async function* readAs(
  { onLapse }: Caller,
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
    yield* events;
    if (hasLapsed) throw new HttpError(401, "AUTH_REQUIRED", "The token was revoked or has expired.");
  } finally {
    signal.removeEventListener("abort", stop);
    reading?.abort();
  }
}
