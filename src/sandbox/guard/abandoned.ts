// Reviews what the sandboxes of a killed `ab` changed last.
import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "../../bundle/files.ts";
import { newId } from "../../system/ids.ts";
import { describeError } from "../../wire/failure.ts";
import { printable } from "../../wire/text.ts";
import { isAbandoned, OWN_PREFIX } from "../backends/temporary.ts";
import { accessAt } from "../bubblewrap/mounts.ts";
import { inspect } from "../paths.ts";
import { unlessGone } from "../processes.ts";
import { distrustFolder } from "../programs.ts";
import { Surveyor } from "../survey.ts";
import type { Handover } from "./handover.ts";
import type { Occupant } from "./occupant.ts";
import { leaveReport, takeReports } from "./reports.ts";
import { Reviewer } from "./review.ts";
import { handoverFolder } from "./unreviewed.ts";
import { warningAbout } from "./wording.ts";

/** How long to wait for another process that is reviewing. */
const PATIENCE_MS = 10_000;
const RETRY_MS = 25;

/** A sandbox that has ended, and may have been active until then. */
function ended({ usesGit, reach }: Handover["sandboxes"][number], onUndone: Occupant["onUndone"]): Occupant {
  const byPath = new Map(reach.map(([path, isOpen]) => [path, isOpen ? "writable" : "readable"] as const));
  const canWrite = (path: string): boolean => accessAt(byPath, path) === "writable";
  return {
    usesGit,
    reach,
    isBusy: false,
    canWrite,
    hasCovered: (path) => !canWrite(path),
    recheckCovers() {},
    listen: () => () => false,
    async halt() {},
    async haltUnlessInGit() {},
    onUndone,
  };
}

/** Gives what the user must be told. */
async function review(file: string): Promise<string[]> {
  const handover: Handover = JSON.parse(readFileSync(file, "utf8"));
  const { layout, stateFolder, sandboxes } = handover;
  if (!inspect(layout.root)) return [];
  const messages: string[] = [];
  const warn = (message: string): void =>
    void messages.push(`\`ab\` was killed while it worked in ${printable(layout.root)}. ${message}`);
  distrustFolder(layout.root);
  const surveyor = new Surveyor(layout);
  const reviewer = new Reviewer({ layout: () => layout, stateFolder, warn }, surveyor, layout);
  const occupants = sandboxes.map((each) => ended(each, (undone) => warn(warningAbout(layout.root, undone))));
  await reviewer.takeOver(handover, occupants);
  await surveyor.close();
  return messages;
}

const explain = (error: unknown): string[] => [
  `\`ab\` was killed, and what its last command changed could not be reviewed: ${describeError(error)}`,
];

/** The new name keeps other processes away, and is abandoned in turn if this one is killed. */
function claim(folder: string, name: string): string | undefined {
  const claimed = join(folder, `${OWN_PREFIX}${newId("review", 8)}.claimed`);
  return unlessGone(() => {
    renameSync(join(folder, name), claimed);
    return claimed;
  });
}

export async function reviewAbandoned(home: string): Promise<void> {
  const folder = handoverFolder(home);
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await Bun.sleep(RETRY_MS)) {
    for (const name of namesIn(folder).filter((each) => isAbandoned(folder, each))) {
      const claimed = claim(folder, name);
      if (!claimed) continue;
      // Any other is a draft that was never finished.
      const isWhole = /\.(json|claimed)$/.test(name);
      const messages = isWhole ? await review(claimed).catch(explain) : [];
      if (messages.length > 0) leaveReport(folder, messages.join("\n"));
      rmSync(claimed);
    }
    if (!namesIn(folder).some((name) => name.endsWith(".claimed"))) return;
  }
}

export const takeAbandonedReports = (home: string): string[] => takeReports(handoverFolder(home));
