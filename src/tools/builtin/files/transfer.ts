// What holds for every file that passes between the workspace and the user.
import { closeSync, fstatSync, readSync } from "node:fs";
import { basename, relative, sep } from "node:path";
import { isWithin } from "../../../bundle/files.ts";
import { isProtected } from "../../../sandbox/layout.ts";
import type { Layout, Workspace } from "../../../sandbox/types.ts";
import { Failure } from "../../../wire/failure.ts";
import { type FileInfo, MAX_FILE_BYTES } from "../../../wire/files.ts";
import { openFile } from "./files.ts";
import { mayHoldSecrets, type Place } from "./place.ts";

const CHUNK_BYTES = 256 * 1024;

export const refused = (path: string, problem: string): Failure =>
  new Failure("FILE_REFUSED", `${path} ${problem}.`);

export function refuseIfGuarded(layout: Layout, place: Place, path: string): void {
  if (mayHoldSecrets(place)) throw refused(path, "may hold secrets");
  if (place.zone === "workspace" && [place.written, place.real].some((end) => isProtected(layout, end))) {
    throw refused(path, "is protected: it runs or grants rights later");
  }
}

export function refuseIfLarge(path: string, size: number): void {
  if (size <= MAX_FILE_BYTES) return;
  throw new Failure("TOO_LARGE", `${path} is larger than ${MAX_FILE_BYTES / 2 ** 20} MiB.`);
}

export const mimeTypeOf = (path: string): string =>
  Bun.file(`/${basename(path)}`).type.split(";")[0] as string;

/** A file as the user knows it, without the server's folders. */
export function describeFile({ root, uploads }: Workspace, real: string, size: number): FileInfo {
  const base = [uploads.folder, root].find((folder) => isWithin(folder, real));
  const path = base ? relative(base, real).replaceAll(sep, "/") : basename(real);
  return { path, size, mimeType: mimeTypeOf(path) };
}

export interface Snapshot extends Disposable {
  size: number;
  /** Each is overwritten by the next. Before the last, it fails if the file has been written to. */
  chunks(): Generator<Buffer>;
}

export const openSnapshot = (place: Place): Snapshot => snapshotOf(openFile(place).fd, place.shown);

/** It takes the descriptor over. */
export function snapshotOf(fd: number, shown: string): Snapshot {
  const { size, mtimeMs } = fstatSync(fd);
  return {
    size,
    *chunks() {
      const buffer = Buffer.allocUnsafe(Math.min(size, CHUNK_BYTES));
      for (let position = 0; position < size; ) {
        const length = readSync(fd, buffer, 0, Math.min(buffer.length, size - position), position);
        position += length;
        if (length === 0 || (position === size && fstatSync(fd).mtimeMs !== mtimeMs)) {
          throw new Failure("FILE", `${shown} changed while it was being read. Try again.`);
        }
        yield buffer.subarray(0, length);
      }
    },
    [Symbol.dispose]: () => closeSync(fd),
  };
}
