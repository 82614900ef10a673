// A restore's plan, for a person to read.
import { isUtf8 } from "node:buffer";
import { diffLines } from "../../../sessions/approval-text.ts";
import { MAX_FILE_BYTES } from "../../../sessions/checkpoints/disk.ts";
import type { Plan, Step } from "../../../sessions/checkpoints/plan.ts";
import type { FileState } from "../../../wire/checkpoints.ts";
import { showLineFeeds } from "../../../wire/text.ts";
import { quoted } from "../approval.ts";
import { type Block, paint, paragraph, revealed } from "../lines.ts";
import type { Unrecorded } from "./unrecorded.ts";

type Left = Plan["left"][number] | Unrecorded;

const REASONS: Record<Left["reason"], string> = {
  edited: "changed by someone else since",
  editedBetween: "changed by someone else between turns, so it goes back only that far",
  occupied: "holds files that stay",
  blocked: "a file or link has taken the place of its folder",
  elsewhere: "the session worked in this folder then; resume it there",
  secret: "may hold secrets, so no copy is kept",
  hidden: "hidden or git's own, so no copy is kept",
  ignored: "ignored, so no copy is kept",
  large: `larger than ${MAX_FILE_BYTES / 2 ** 20} MiB, so no copy is kept`,
  special: "not a regular file that can be read",
  uncopied: "no copy of what it held could be kept",
  moved: "moved here from a place of which no copy is kept",
  unrecorded: "changed by you, or by a process with no checkpoint",
  removedFrom: "something was removed from it, of which no copy is kept",
  insideIgnored: "ignored, so no copy is kept of what changed in it",
};

export const shownPath = (path: string): string => revealed(showLineFeeds(path));

const nameOf = ({ path, before, after }: Step): string =>
  shownPath(path) + ((after ?? before)?.kind === "folder" ? "/" : "");

export function describeSteps({ steps }: Plan, guarded: Set<Step>): Block[] {
  if (steps.length === 0) return [paragraph("No file will change", "bold")];
  const rows = steps.map((step) => {
    const verb = (!step.after && "delete") || (step.before ? "restore" : "bring back");
    const note = guarded.has(step) ? " (protected: it runs or grants rights later)" : "";
    return paragraph(nameOf(step) + note, undefined, `  ${paint("cyan", verb.padEnd(10))}  `);
  });
  return [paragraph("Files", "bold"), joined(rows)];
}

export function describeLeft(left: Left[], title: string): Block[] {
  const rows = left.map(({ path, reason }) =>
    paragraph(`${shownPath(path)}: ${REASONS[reason]}`, "yellow", "  "),
  );
  return rows.length > 0 ? [paragraph(title, "bold"), joined(rows)] : [];
}

const joined =
  (blocks: Block[]): Block =>
  (width) =>
    blocks.flatMap((block) => block(width));

function describeState(state: FileState): string {
  return state.kind === "link"
    ? `link to ${shownPath(state.target)}`
    : `${state.kind}, mode ${state.mode.toString(8)}`;
}

const isText = (content: Buffer): boolean => isUtf8(content) && !content.includes(0);

/** The change that the step would take back, with a file's content before it and now. */
export function describeStep(step: Step, old?: Buffer, now?: Buffer): Block[] {
  const [from, to] = [step.after, step.before].map((state) => state && describeState(state));
  const isBinary = [old, now].some((content) => content && !isText(content));
  const notes = [
    !from && `new ${to}`,
    !to && "deleted",
    from && to && from !== to && `${from} → ${to}`,
    isBinary && "binary",
  ].filter(Boolean);
  const title = paragraph(nameOf(step) + (notes.length > 0 ? ` (${notes.join("; ")})` : ""), "bold");
  if (isBinary) return [title];
  const lines = diffLines({ path: step.path, before: old?.toString(), after: now?.toString() ?? "" });
  return [title, joined(lines.slice(1).map(quoted))];
}
