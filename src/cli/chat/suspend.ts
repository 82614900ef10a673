// Ctrl-Z. In raw mode the terminal sends a key in place of the signal.
import type { TuiMainScreen } from "@earendil-works/pi-tui";

/** Returns after `fg`, or at once if no shell could say that. The cursor must be on the last row that is drawn. */
export function suspend(tui: TuiMainScreen): void {
  const state = tui.captureRenderState();
  tui.stop({ preserveScreen: true });
  // The whole group, as the terminal would: a wrapper such as npx has to stop too, or the shell goes on waiting.
  process.kill(0, "SIGTSTP");

  // One window's worth is drawn again. It goes below what the user did meanwhile.
  const { length } = state.previousLines;
  const top = Math.max(0, length - state.previousHeight);
  tui.terminal.write(`\r\n${state.previousLines.slice(top).join("\u001b[0m\r\n")}`);
  tui.restoreRenderState({ ...state, previousViewportTop: top, maxLinesRendered: length });
  tui.start();
}
