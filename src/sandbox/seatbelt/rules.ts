// Turns a plan of mounts into lists of paths. Seatbelt mounts nothing: it allows or refuses by name.
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { Failure } from "../../wire/failure.ts";
import type { Confinement } from "../bubblewrap/bubblewrap.ts";
import { type Access, accessAt } from "../bubblewrap/mounts.ts";
import { SYSTEM_FOLDERS } from "../bubblewrap/system-mounts.ts";
import { inspect } from "../paths.ts";

const OPEN_FOLDERS = [...SYSTEM_FOLDERS, "/dev", "/proc"];

/** Bash reaches a pipe of its own through /dev/fd. */
const DEVICES = ["/dev/null", "/dev/zero", "/dev/stdout", "/dev/stderr", "/dev/fd", "/dev/dtracehelper"];

export interface Rules {
  /** All else can be read. */
  unreadable: string[];
  /** Exceptions to those, which give way in turn to an unreadable path inside them. */
  readable: string[];
  /** Nothing else can be written. */
  writable: string[];
  /** Exceptions to those, which always win. */
  unwritable: string[];
}

/**
 * All that lies beside the system's folders. Refusing `/` would also refuse the links /etc and /var, which the
 * library cannot allow without allowing all that they lead to.
 */
function besideSystem(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isSymbolicLink() || OPEN_FOLDERS.includes(path)) return [];
    return OPEN_FOLDERS.some((open) => isWithin(path, open)) ? besideSystem(path) : [path];
  });
}

/** The library quotes a path as JSON. With an escape that only JSON has, a rule would name another file. */
function requireQuotable(path: string): void {
  const quoted = JSON.stringify(path);
  if (!/\\[bfu]/.test(quoted.replaceAll("\\\\", ""))) return;
  throw new Failure("SANDBOX", `The sandbox cannot cover ${quoted}, which has a control character.`, {
    hint: "Rename it.",
  });
}

export function planRules({ mounts, temporary, skillsFolder }: Confinement): Rules {
  const { byPath, links } = mounts;
  const having = (...kinds: Access[]): string[] =>
    [...byPath].filter(([, access]) => kinds.includes(access)).map(([path]) => path);
  const writable = [...having("writable"), temporary];
  // Seatbelt cannot show other bytes in a file's place, so a file with a stand-in is hidden.
  const shown = new Set(having("writable", "readable", "guarded"));
  const hidden = [...byPath.keys()].filter((path) => !shown.has(path));
  // A path that cannot be read could still be overwritten.
  const covered = [...byPath.keys(), ...links].filter(
    (path) => !writable.includes(path) && accessAt(byPath, dirname(path)) === "writable",
  );
  // This allows the link alone. What it leads to has a rule of its own.
  const skillsLink = inspect(skillsFolder)?.isSymbolicLink() ? [skillsFolder] : [];
  const rules = {
    unreadable: [...besideSystem("/"), ...hidden],
    readable: [...writable, ...having("readable"), ...skillsLink],
    writable: [...writable, ...DEVICES],
    unwritable: covered,
  };
  for (const path of Object.values(rules).flat()) requireQuotable(path);
  return rules;
}
