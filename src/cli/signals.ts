import { isTerminal } from "./output.ts";

const EXIT_CODES = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };

/** A shell that exits can send SIGHUP just before its terminal closes. */
const HANG_UP_MS = 250;

/**
 * Resolves when the process is asked to stop. Asking a second time ends it at once.
 * With `reload`, SIGHUP calls that instead, unless it means that the process's terminal has closed.
 */
export function stopRequested(reload?: () => unknown): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const terminals = reload ? ([0, 1, 2] as const).filter(isTerminal) : [];
  let requestedAt: number | undefined;
  for (const [signal, code] of Object.entries(EXIT_CODES)) {
    process.on(signal, async () => {
      if (reload && signal === "SIGHUP") {
        if (terminals.length > 0) await Bun.sleep(HANG_UP_MS);
        if (requestedAt !== undefined) return;
        if (terminals.every(isTerminal)) return void reload();
      }
      requestedAt ??= Date.now();
      // One Ctrl-C can arrive twice: from the terminal, and passed on by a launcher such as npm.
      if (Date.now() - requestedAt > 500) process.exit(code);
      resolve();
    });
  }
  return promise;
}
