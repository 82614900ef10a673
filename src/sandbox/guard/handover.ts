// While a sandbox lives, AB_HOME has what its review needs, so that another process can do it if `ab` is killed.

import { closeSync, openSync, rmSync, type Stats } from "node:fs";
import { join } from "node:path";
import { hasShell } from "../../system/children.ts";
import { RUNNING } from "../../system/executable.ts";
import { newId } from "../../system/ids.ts";
import { writePrivateFile } from "../../system/private-files.ts";
import { isCompiled } from "../../system/self.ts";
import { keepFresh, OWN_PREFIX } from "../backends/temporary.ts";
import { trustedPath } from "../programs.ts";
import type { Layout } from "../types.ts";
import { handoverFolder } from "./unreviewed.ts";
import type { Version, Versions } from "./versions.ts";

/** Its input closes when `ab` ends. The pause lets the kernel end the sandboxes. */
const SUCCESSOR =
  'read -r _; set -- "$1"*; [ -e "$1" ] || exit; sleep 0.2; exec /proc/self/fd/3 review-abandoned';

/** Whether each mount of a sandbox is writable, by its path. */
export type Reach = [path: string, isWritable: boolean][];

export interface Handover {
  layout: Layout;
  stateFolder: string;
  beyond: string[];
  sandboxes: { usesGit: boolean; reach: Reach }[];
  accepted: StoredVersion[];
}

interface StoredVersion extends Pick<Version, "kind"> {
  path: string;
  base64: string;
  stats: Pick<Stats, "mode" | "ino" | "nlink" | "ctimeMs" | "size">;
}

export const storeVersions = (versions: Versions): StoredVersion[] =>
  [...versions].map(([path, { kind, content, stats }]) => {
    const { mode, ino, nlink, ctimeMs, size } = stats;
    return { path, kind, base64: content.toString("base64"), stats: { mode, ino, nlink, ctimeMs, size } };
  });

export const loadVersions = (stored: StoredVersion[]): Versions =>
  new Map(
    stored.map(({ path, kind, base64, stats }) => [
      path,
      { kind, content: Buffer.from(base64, "base64"), stats: stats as Stats, isSettled: false },
    ]),
  );

const successors = new Map<string, Bun.Subprocess>();

/** It gets the running executable by descriptor, since the installed one may lie where a command can replace it. */
function appointSuccessor(home: string): void {
  if (successors.has(home) || process.platform !== "linux" || !isCompiled || !hasShell()) return;
  const executable = openSync(RUNNING, "r");
  const successor = Bun.spawn(["/bin/sh", "-c", SUCCESSOR, "sh", join(handoverFolder(home), OWN_PREFIX)], {
    cwd: "/",
    env: { PATH: trustedPath(), HOME: process.env.HOME, AB_HOME: home },
    stdio: ["pipe", "ignore", "ignore", executable],
    detached: true,
  });
  closeSync(executable);
  successor.unref();
  successors.set(home, successor);
}

/** The file in which one guard keeps its handover. */
export class HandoverFile {
  readonly #path: string;
  #written: number | bigint | undefined;
  #letAge: (() => void) | undefined;

  constructor(readonly home: string) {
    this.#path = join(handoverFolder(home), `${OWN_PREFIX}${newId("guard", 8)}.json`);
  }

  write(handover: Handover): void {
    const text = JSON.stringify(handover);
    const hash = Bun.hash(text);
    if (hash === this.#written) return;
    writePrivateFile(this.#path, text);
    this.#written = hash;
    this.#letAge ??= keepFresh(this.#path);
    appointSuccessor(this.home);
  }

  remove(): void {
    if (this.#written === undefined) return;
    rmSync(this.#path, { force: true });
    this.#letAge?.();
    this.#letAge = undefined;
    this.#written = undefined;
  }
}
