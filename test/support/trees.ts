import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";

export const COMMIT = "git add -A && git -c user.name=t -c user.email=t@example.com commit -qm Start";

/** Runs a line as the user would, with none of this machine's git settings. */
export function shell(cwd, line) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const { exitCode, stdout, stderr } = Bun.spawnSync(["bash", "-c", line], { cwd, env });
  if (exitCode !== 0) throw new Error(`${line}: ${stderr}`);
  return stdout.toString();
}

/** A plain copy of a tree, without `.git`: every byte, mode and link. */
export function contentsOf(folder) {
  const entries = readdirSync(folder)
    .filter((name) => name !== ".git")
    .map((name) => {
      const path = join(folder, name);
      const stats = lstatSync(path);
      if (stats.isSymbolicLink()) return [name, readlinkSync(path)];
      return [name, [stats.mode, stats.isDirectory() ? contentsOf(path) : readFileSync(path, "hex")]];
    });
  return Object.fromEntries(entries);
}
