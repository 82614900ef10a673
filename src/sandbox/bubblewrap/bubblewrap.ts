// Turns a plan of mounts into a bubblewrap command line.

import { closeSync, openSync, unlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { newId } from "../../system/ids.ts";
import { Failure } from "../../wire/failure.ts";
import type { Bridge, Certificates } from "../network/types.ts";
import { inspect, makeFolders, openExactly, realPath } from "../paths.ts";
import { findProgram } from "../programs.ts";
import { afterMounting, MAX_DIRECT_MOUNTS, mountTable } from "./many-mounts.ts";
import { type Access, accessAt, type Mounts } from "./mounts.ts";
import { SYSTEM_FOLDERS, systemArguments } from "./system-mounts.ts";

const CERTIFICATES = "/run/ab/certificates.pem";

export interface Confinement {
  root: string;
  mounts: Mounts;
  /** Whether it shares the machine's network. */
  network: boolean;
  bridge?: Bridge;
  certificates?: Certificates;
  /** The folder that appears as /tmp. */
  temporary: string;
  skillsFolder: string;
}

/** The writable folders that lead to these paths. Renaming one would carry a path away from its protection. */
function foldersToPin({ byPath }: Mounts, paths: string[]): string[] {
  const pins = new Set<string>();
  for (const path of paths) {
    for (
      let folder = dirname(path);
      !byPath.has(folder) && accessAt(byPath, folder) === "writable";
      folder = dirname(folder)
    ) {
      pins.add(folder);
    }
  }
  return [...pins];
}

/**
 * The kernel refuses to rename a mount point, even one that a later mount covers; and once covered, it is no
 * boundary to `mv` or `ln`.
 */
function pinArguments(root: string, pins: string[]): string[] {
  const innermostFirst = pins.filter((pin) => isWithin(root, pin)).sort((a, b) => b.length - a.length);
  return innermostFirst.length === 0
    ? []
    : ["--bind", root, root, ...innermostFirst.flatMap((pin) => ["--tmpfs", pin])];
}

/** Test runners and bundlers fail if they cannot write here, so they get folders that end with the sandbox. */
function cacheArguments(guarded: string): string[] {
  if (basename(guarded) !== "node_modules") return [];
  return [".cache", ".vite", ".vite-temp", ".tmp"].flatMap((name) => {
    const cache = join(guarded, name);
    try {
      makeFolders(cache);
    } catch {
      // Then no program could write there either.
    }
    return inspect(cache)?.isDirectory() ? ["--tmpfs", cache] : [];
  });
}

function networkArguments(): string[] {
  const resolver = realPath("/etc/resolv.conf");
  return ["--share-net", ...(isWithin("/etc", resolver) ? [] : ["--ro-bind-try", resolver, resolver])];
}

/** A descriptor of a file that has no name. */
function openData(data: string | Buffer): number {
  const file = join(tmpdir(), newId("ab-data"));
  writeFileSync(file, data, { flag: "wx", mode: 0o600 });
  const fd = openSync(file, "r");
  unlinkSync(file);
  return fd;
}

/** The files that are covered before bubblewrap starts, each with its source. None unless there are too many. */
function filesInBulk({ byPath }: Mounts): Map<string, string> {
  const files = new Map<string, string>();
  for (const [path, access] of byPath.size > MAX_DIRECT_MOUNTS ? byPath : []) {
    if (inspect(path)?.isFile())
      files.set(path, access === "guarded" || access === "readable" ? path : "/dev/null");
  }
  return files;
}

/** Calls `start` with the start of a command line, and the descriptors that the child needs from 3 up. */
export function withBubblewrap<T>(
  { root, mounts, network, bridge, certificates, temporary, skillsFolder }: Confinement,
  start: (command: string[], fds: number[]) => T,
): T {
  if (root === "/") {
    throw new Failure("SANDBOX", "The sandbox cannot confine a command to /.", {
      hint: "Start `ab` in the project's folder, or name one with --project.",
    });
  }
  const bulk = filesInBulk(mounts);
  const direct = [...mounts.byPath]
    .filter(([path]) => !bulk.has(path))
    .sort(([a], [b]) => a.length - b.length);
  const pins = foldersToPin(mounts, [...direct.map(([path]) => path), ...mounts.links]);
  const fds: number[] = [];
  const pass = (fd: number): number => 2 + fds.push(fd);
  const sealed = ["/"];

  function mountArguments([path, access]: [string, Access]): string[] {
    if (access === "writable") return [...pinArguments(path, pins), "--bind", path, path];
    if (access === "readable") return ["--ro-bind", path, path];
    if (access === "guarded")
      return ["--ro-bind-fd", `${pass(openExactly(path))}`, path, ...cacheArguments(path)];
    const stats = inspect(path);
    if (access instanceof Buffer) {
      const rights = (stats?.mode ?? 0) & 0o100 ? "755" : "644";
      return ["--perms", rights, "--ro-bind-data", `${pass(openData(access))}`, path];
    }
    // A device cannot be opened on such a mount, so the file is neither read as empty nor written in vain.
    if (stats?.isDirectory() === false) return ["--ro-bind", "/dev/null", path];
    sealed.push(path);
    return [...(access === "closed" ? ["--perms", "000"] : []), "--tmpfs", path];
  }

  const skills = realPath(skillsFolder);
  const isShown = ![undefined, "hidden"].includes(
    accessAt(mounts.byPath, skillsFolder) as string | undefined,
  );
  const needsLink =
    skills !== skillsFolder && !isShown && !SYSTEM_FOLDERS.some((each) => isWithin(each, skillsFolder));
  try {
    const bubblewrap = findProgram("bwrap") ?? "/usr/bin/bwrap";
    const table = bulk.size > 0 && openData(mountTable(foldersToPin(mounts, [...bulk.keys()]), bulk));
    const command = [
      ...(table ? afterMounting(bubblewrap, pass(table)) : [bubblewrap]),
      ...systemArguments(),
      ...(network ? networkArguments() : []),
      ...["--bind", temporary, "/tmp"],
      ...direct.flatMap(mountArguments),
      ...(needsLink ? ["--symlink", skills, skillsFolder] : []),
      ...(certificates ? ["--ro-bind-data", `${pass(openData(certificates.pem))}`, CERTIFICATES] : []),
      ...(certificates?.variables ?? []).flatMap((name) => ["--setenv", name, CERTIFICATES]),
      ...Object.entries(bridge?.variables ?? {}).flatMap((variable) => ["--setenv", ...variable]),
      ...sealed.flatMap((path) => ["--remount-ro", path]),
      ...["--chdir", root],
      ...(bridge?.command(pass) ?? []),
    ];
    return start(command, fds);
  } finally {
    for (const fd of fds) closeSync(fd);
  }
}
