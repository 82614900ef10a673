import type { Reach } from "./handover.ts";
import type { Undone } from "./undo.ts";

/** A sandbox, as the guard of its workspace knows it. */
export interface Occupant {
  /** Whether mounts were lifted for git. */
  readonly usesGit: boolean;
  /** Whether a command is running in it. */
  readonly isBusy: boolean;
  readonly reach: Reach;
  canWrite(path: string): boolean;
  /** Whether this is a file or folder that it has read-only, wherever the user has moved it since. */
  hasCovered(path: string): boolean;
  /** A mount goes with the file that it covers. Gives up those that were replaced, among the paths that pass. */
  recheckCovers(isAtRisk: (path: string) => boolean): void;
  /** Gives a function that tells whether nothing in it has run since an earlier call of this. */
  listen(): () => boolean;
  /** Ends every process, once git has finished. */
  halt(reason?: string): Promise<void>;
  /** The first time, a command in which git is running may go on. */
  haltUnlessInGit(): Promise<void>;
  onUndone(undone: Undone[]): void;
}
