// Claude Code lets no hook replace the output of a call that failed, or end the turn at that event. So the hook that
// withholds such output leaves a file, and a line of shell ends the turn with it before the model is called.
import { join } from "node:path";
import type { Environment } from "../../system/environment.ts";
import { writePrivateFile } from "../../system/private-files.ts";

export const FAILURE_EVENT = "PostToolUseFailure";

/** Follows the calls of one reply. */
export const STOP_EVENT = "PostToolBatch";

export const STOP_COMMAND =
  'f="$CLAUDE_PLUGIN_DATA/stop-$CLAUDE_CODE_SESSION_ID"; if [ -e "$f" ]; then cat "$f"; rm "$f"; fi';

/** Gives what the user is told. */
export function stopTurn(
  { CLAUDE_PLUGIN_DATA: folder, CLAUDE_CODE_SESSION_ID: session }: Environment,
  reason: string,
): string {
  const stopReason = `The turn was ended, because a hook withholds the output of a call that failed: ${reason}\nThe conversation still holds it. Use /rewind or /clear before you go on.`;
  if (folder)
    writePrivateFile(join(folder, `stop-${session}`), JSON.stringify({ continue: false, stopReason }));
  return stopReason;
}
