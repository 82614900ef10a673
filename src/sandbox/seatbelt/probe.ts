// Tries a real sandbox, since this backend has never been tested on the system that it is for.
import { existsSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describeError } from "../../wire/failure.ts";
import type { Access } from "../bubblewrap/mounts.ts";
import { realPath } from "../paths.ts";
import { removeFolder } from "../remove.ts";
import { SYSTEM_PATH } from "./family.ts";
import { underSeatbelt } from "./shell.ts";

const DEADLINE_MS = 10_000;
const SECRET = "not for commands";
const LINE = "exec 2>/dev/null; : >made; cat secret ../outside; rm -f guarded ../outside; echo done";

/** Gives what went wrong. */
async function tryIn(folder: string): Promise<string | undefined> {
  const [root, temporary] = [join(folder, "root"), join(folder, "tmp")];
  const [secret, guarded, outside] = [join(root, "secret"), join(root, "guarded"), join(folder, "outside")];
  for (const path of [root, temporary]) mkdirSync(path);
  for (const path of [secret, guarded, outside]) writeFileSync(path, SECRET);
  const byPath = new Map<string, Access>([
    [folder, "hidden"],
    [root, "writable"],
    [secret, "hidden"],
    [guarded, "guarded"],
  ]);
  const start = await underSeatbelt({
    root,
    temporary,
    mounts: { byPath, links: [] },
    network: false,
    env: { PATH: SYSTEM_PATH },
    limits: {},
    skillsFolder: root,
  });
  const shell = start();
  const deadline = setTimeout(shell.kill, DEADLINE_MS);
  let output = "";
  const ending = await shell.run({
    line: LINE,
    maxFileBytes: Infinity,
    onOutput: (text) => (output += text),
  });
  clearTimeout(deadline);
  await shell.kill();

  if (!ending || !output.endsWith("done\n")) return output.trim() || "the shell gave no answer";
  if (output.includes(SECRET)) return "a hidden file could be read";
  if (!existsSync(guarded) || !existsSync(outside)) return "a read-only file could be deleted";
  if (!existsSync(join(root, "made"))) return "the workspace could not be written to";
  return ending.isBusy ? "`ps` did not list its processes" : undefined;
}

/** Why Seatbelt cannot confine commands here. */
export async function probeSeatbelt(): Promise<string | undefined> {
  let folder: string | undefined;
  try {
    folder = realPath(mkdtempSync(join(tmpdir(), "ab-probe-")));
    return await tryIn(folder);
  } catch (error) {
    return describeError(error);
  } finally {
    if (folder) await removeFolder(folder);
  }
}
