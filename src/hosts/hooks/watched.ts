// A hook's part in watching the project, for a call that the policy has not denied.
import { basename, relative, resolve } from "node:path";
import { joinNotes } from "../../agent/pipeline/hooks.ts";
import { isProtected } from "../../sandbox/layout.ts";
import { mayHoldSecrets } from "../../tools/builtin/files/place.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import { builtinOf } from "../../wire/tools/builtin-tools.ts";
import { closeWrites, isKnown, newSecrets, noteKnown, noteWrite, takeNotes } from "../watch/record.ts";
import { layoutOf, placeOf } from "./assess.ts";
import { callsOf, type Occasion } from "./calls.ts";
import type { Ruling } from "./output.ts";

/** A new secret file that the host's sandbox would let a command read. */
function exposedSecret(folder: string, hiddenNames?: string[]): string | undefined {
  if (!hiddenNames) return undefined;
  return newSecrets(folder).find((path) => !hiddenNames.includes(basename(path)) && !isKnown(folder, path));
}

export function watchCall(occasion: Occasion, folder: string, input?: Fields): Ruling {
  const { host, run, workspace } = occasion;
  for (const call of callsOf(occasion, input)) {
    const kind = builtinOf(call.tool)?.kind;
    if (kind === "edit") {
      const place = placeOf(occasion, resolve(workspace, String(call.input.path)));
      if (isProtected(layoutOf(occasion), place.real)) noteWrite(folder, place.real);
      if (mayHoldSecrets(place)) noteKnown(folder, String(call.input.content ?? ""));
    }
    if (kind !== "execute") continue;
    closeWrites(folder);
    const secret = exposedSecret(folder, run.hiddenNames);
    if (!secret) continue;
    const problem = `${relative(workspace, secret)} may hold secrets, and is too new for ${host.title}'s sandbox to hide`;
    return {
      outcome: "deny",
      reason: `Denied: ${problem}. The user can move it away, or start \`ab agent\` again.`,
    };
  }
  const notes = host.denyOnly.includes(occasion.payload.hook_event_name) ? [] : takeNotes(folder);
  return { outcome: "continue", additionalContext: joinNotes(...notes) };
}
