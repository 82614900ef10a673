import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makePrivateFolder } from "../../system/private-files.ts";

/** Copies of files, one after another in a file that has no name, and so is gone when the process is. */
export class Spool {
  length = 0;
  #fd?: number;

  constructor(private readonly folder: string) {}

  /** Gives where it starts. */
  add(content: Buffer): number {
    this.#fd ??= this.#open();
    writeFileSync(this.#fd, content);
    this.length += content.length;
    return this.length - content.length;
  }

  read(start: number, length: number): Buffer | undefined {
    const content = Buffer.allocUnsafe(length);
    return this.#fd !== undefined && readSync(this.#fd, content, 0, length, start) === length
      ? content
      : undefined;
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }

  #open(): number {
    makePrivateFolder(this.folder);
    const path = join(this.folder, `spool-${crypto.randomUUID()}`);
    const fd = openSync(path, "ax+", 0o600);
    unlinkSync(path);
    return fd;
  }
}
