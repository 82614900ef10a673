// What `write` and `edit` share: the preview, and making a change without losing anyone else's.
import { type ToolResult, textResult } from "../../../wire/content.ts";
import type { FileChange } from "../../../wire/events.ts";
import { Failure } from "../../../wire/failure.ts";
import type { ToolContext } from "../../tool.ts";
import { decode, readIfPresent } from "./files.ts";
import type { Place, Reached } from "./place.ts";
import { isSame, replaceFile } from "./replace-file.ts";
import { digestOf } from "./seen.ts";

/** A change is stored with its question, so a larger file is approved by the call's arguments alone. */
const MAX_PREVIEW_BYTES = 1024 * 1024;
const PATIENCE_MS = 15_000;

/** What a call makes of a file's content, which is absent for a new file. It is asked again if that changes. */
export type Plan = (before: Buffer | undefined) => {
  text: string;
  report: string;
  /** Whether the model then knows all that the file holds. */
  isKnown: boolean;
};

/** It never fails: an error would tell the model what a file holds before the call has been allowed. */
export function preview(place: Place, plan: Plan): FileChange | undefined {
  try {
    const before = readIfPresent(place, MAX_PREVIEW_BYTES);
    return { path: place.shown, before: before && decode(place, before), after: plan(before).text };
  } catch {
    return undefined;
  }
}

function checkApproved({ shown }: Place, before: Buffer | undefined, approved?: FileChange): void {
  if (!approved || isSame(before, approved.before === undefined ? undefined : Buffer.from(approved.before)))
    return;
  throw new Failure("FILE", `${shown} changed while the approval was open, so it was left as it is.`, {
    hint: "Read it again, and keep what is new.",
  });
}

export async function change(place: Reached, plan: Plan, context: ToolContext): Promise<ToolResult> {
  const { workspace, signal } = context;
  const { maxFileBytes = Number.POSITIVE_INFINITY } = workspace.policies.sandbox;
  // A running sandbox covers the file that is there now, and would not cover the one that replaces it.
  if (place.assessment.risk === "high") {
    await workspace.stopCommands(`Running processes were stopped before ${place.shown} was changed.`);
  }
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; ) {
    const before = readIfPresent(place);
    checkApproved(place, before, context.approved);
    const { text, report, isKnown } = plan(before);
    const bytes = Buffer.from(text);
    if (bytes.length > maxFileBytes) {
      throw new Failure("FILE", `${place.shown} would be larger than maxFileBytes, ${maxFileBytes}.`);
    }
    await workspace.reserve(bytes.length - (before?.length ?? 0));
    if (replaceFile(place, before, text)) {
      return {
        ...textResult(report),
        ...(isKnown && context.conversation && { view: { path: place.shown, digest: digestOf(bytes) } }),
      };
    }
    await Bun.sleep(Math.random() * 20);
    signal.throwIfAborted();
  }
  throw new Failure("FILE", `${place.shown} keeps being changed by something else, so it was left as it is.`);
}
