import { HttpError } from "../http/error.ts";
import type { Subscription } from "../sessions/subscription.ts";
import { whenAborted } from "../system/waiting.ts";
import type { SessionEvent } from "../wire/events.ts";
import { shownTo } from "../wire/serving/summaries.ts";
import type { Caller } from "./auth/callers.ts";

const lapsed = (): HttpError => new HttpError(401, "AUTH_REQUIRED", "The token was revoked or has expired.");

/** For a long transfer. Once the caller's token has lapsed, `listener` is called and `check` throws. */
export function watchLapse({ onLapse }: Caller, listener?: () => void): Disposable & { check(): void } {
  // The operator's token never lapses.
  const watch = onLapse && new AbortController();
  if (watch) {
    onLapse(watch.signal, () => {
      watch.abort(lapsed());
      listener?.();
    });
  }
  return { check: () => watch?.signal.throwIfAborted(), [Symbol.dispose]: () => watch?.abort() };
}

/** The events as the caller may see them, until `signal` aborts. Throws if the caller's token lapses first. */
export async function* readAs(
  caller: Caller,
  events: Subscription,
  signal: AbortSignal,
): AsyncGenerator<SessionEvent> {
  const stop = (): void => events[Symbol.dispose]();
  using lapse = watchLapse(caller, stop);
  whenAborted(signal, stop);
  try {
    for await (const event of events) yield shownTo(caller.user, event);
    lapse.check();
  } finally {
    signal.removeEventListener("abort", stop);
  }
}
