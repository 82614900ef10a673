// What a session's calls have changed in a project's files, as it is stored.

/** What a path holds. */
export type FileState =
  | { kind: "file"; mode: number; digest: string }
  | { kind: "link"; target: string }
  | { kind: "folder"; mode: number };

/** Why a change cannot be undone. */
export type Skip = "secret" | "hidden" | "ignored" | "large" | "special" | "uncopied" | "moved";

/** `path` is relative to the project. A state is absent where there was nothing, and both are if it is skipped. */
export interface PathChange {
  path: string;
  before?: FileState;
  after?: FileState;
  skip?: Skip;
}

/** The changes of one tool call, or of one restore. */
export interface Checkpoint {
  /** A number of the call's turn, or that of the rewind. */
  sequence: number;
  folder: string;
  changes: PathChange[];
}
