// The accepted state of the protected files that some sandbox can write to. All others are mounted read-only.
import { dirname } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { canLift, isCheckouts } from "../bubblewrap/mounts.ts";
import type { Ledgers } from "../git/ledger.ts";
import type { Survey } from "../survey.ts";
import type { Occupant } from "./occupant.ts";
import {
  type Difference,
  differences,
  isSame,
  readVersions,
  type Version,
  type Versions,
} from "./versions.ts";

const anyCanWrite = (occupants: Occupant[], path: string): boolean =>
  occupants.some((each) => each.canWrite(path));

export class Baseline {
  readonly #accepted: Versions = new Map();
  /** What was last read, which spares reading it again. */
  readonly #read: Versions = new Map();
  /** Changes that a command may have made, and that are yet to be accepted or undone. */
  #doubted = new Map<string, Version | undefined>();

  constructor(readonly ledgers: Ledgers) {}

  get accepted(): Versions {
    return this.#accepted;
  }

  /** Whether it has the path, or a folder that the path lies in. */
  has(path: string): boolean {
    return this.#accepted.has(path) || (path !== dirname(path) && this.has(dirname(path)));
  }

  /** Takes in what only a new sandbox can write to, and the paths in `named`, which were not protected before. */
  extend(survey: Survey, occupant: Occupant, others: Occupant[], named: string[]): void {
    const isOpen = (path: string): boolean => anyCanWrite([occupant, ...others], path);
    const roots = [...survey.protected, ...survey.inGit];
    // Git may commit what it cannot change, and check it out some other day.
    const noted = occupant.usesGit ? roots.filter((root) => !isOpen(root) && canLift(survey, root)) : [];
    const isWanted = (path: string): boolean =>
      isOpen(path) || (!isCheckouts(path) && noted.some((root) => isWithin(root, path)));
    const versions = readVersions(roots, isWanted, this.#read);
    for (const [path, version] of versions) {
      if (anyCanWrite(others, path) && !named.some((root) => isWithin(root, path))) continue;
      if (isOpen(path)) this.#accepted.set(path, version);
      if (version.kind === "file") this.ledgers.noteFile(path, version.content);
    }
  }

  /** Lets go of what no sandbox can write to any more. */
  narrow(occupants: Occupant[]): void {
    for (const map of [this.#accepted, this.#doubted]) {
      for (const path of map.keys()) if (!anyCanWrite(occupants, path)) map.delete(path);
    }
  }

  compare(survey: Survey, occupants: Occupant[]): Difference[] {
    const roots = [...survey.protected].filter((root) => !occupants.every((each) => each.hasCovered(root)));
    const isOpen = (path: string): boolean => anyCanWrite(occupants, path);
    return differences(
      this.#accepted,
      readVersions([...roots, ...this.#accepted.keys()], isOpen, this.#read),
    );
  }

  /** `suspects` are the sandboxes that have been active since the last comparison. */
  attribute(
    found: Difference[],
    suspects: Occupant[],
    isApproved?: (path: string) => boolean,
  ): Record<"innocent" | "doubtful", Difference[]> {
    const wasDoubted = ({ path, after }: Difference): boolean =>
      this.#doubted.has(path) && isSame(this.#doubted.get(path), after);
    const { innocent = [], doubtful = [] } = Object.groupBy(found, (each) =>
      (anyCanWrite(suspects, each.path) || wasDoubted(each)) && !isApproved?.(each.path)
        ? "doubtful"
        : "innocent",
    );
    this.#doubted = new Map(doubtful.map(({ path, after }) => [path, after]));
    return { innocent, doubtful };
  }

  accept(accepted: Difference[]): void {
    for (const { path, after } of accepted) {
      this.#doubted.delete(path);
      if (after?.kind === "file") this.ledgers.noteFile(path, after.content);
      if (after) this.#accepted.set(path, after);
      else this.#accepted.delete(path);
    }
  }
}
