// libpq's password file: lines of `host:port:database:user:password`, where `*` matches anything.
import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const FIELD = String.raw`((?:\\.|[^:\\])*)`;
const LINE = new RegExp(`^(?!#)${Array(5).fill(FIELD).join(":")}`);

const unescaped = (field: string): string => field.replace(/\\(.)/g, "$1");

function defaultPath(): string {
  const { APPDATA } = process.env;
  return APPDATA ? join(APPDATA, "postgresql", "pgpass.conf") : join(homedir(), ".pgpass");
}

/** `wanted` is the first four fields. As in libpq, a file that others can read does not count. */
export function storedPassword(wanted: string[], path = defaultPath()): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile() || (process.platform !== "win32" && stats.mode & 0o077)) return undefined;
  for (const line of readFileSync(path, "utf8").split(/\r?\n/)) {
    const fields = LINE.exec(line)?.slice(1) ?? [];
    const password = fields.pop();
    if (password && fields.every((field, index) => field === "*" || unescaped(field) === wanted[index])) {
      return unescaped(password);
    }
  }
  return undefined;
}
