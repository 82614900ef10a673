// Writes the executable that embedded.ts reads.
import {
  appendFileSync,
  chmodSync,
  constants,
  copyFileSync,
  mkdirSync,
  renameSync,
  statSync,
  truncateSync,
} from "node:fs";
import { dirname } from "node:path";
import { temporary } from "../../system/children.ts";
import { newId } from "../../system/ids.ts";
import { readChunks } from "../read/contents.ts";
import { findEmbedded, trailerFor } from "./embedded.ts";
import { digestOf } from "./format.ts";

/** `out` is absolute, and appears whole or not at all. `program` may itself be a compiled agent. */
export function writeExecutable(program: string, archive: string, out: string): void {
  mkdirSync(dirname(out), { recursive: true });
  // A new file, since macOS kills a program whose file was rewritten after it had run.
  const draft = `${out}.${newId("draft")}`;
  const removeDraft = temporary(draft);
  try {
    copyFileSync(program, draft, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    chmodSync(draft, 0o777 & ~process.umask());
    const offset = findEmbedded(draft)?.offset ?? statSync(draft).size;
    truncateSync(draft, offset);
    for (const chunk of readChunks(archive)) appendFileSync(draft, chunk);
    appendFileSync(draft, trailerFor({ offset, size: statSync(archive).size, sha256: digestOf(archive) }));
    renameSync(draft, out);
  } finally {
    removeDraft();
  }
}
