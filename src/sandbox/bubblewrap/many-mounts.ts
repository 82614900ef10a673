// bubblewrap takes 9,000 arguments at most, and reads the table of mounts again for each that it makes.
// So a great many are made beforehand by `mount`, in a namespace that bubblewrap then starts from.

import { Failure } from "../../wire/failure.ts";
import { findProgram } from "../programs.ts";

export const MAX_DIRECT_MOUNTS = 300;

const escaped = (path: string): string =>
  path.replace(
    /[ \t\n\r\v\f\\]/g,
    (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`,
  );

/** `files` has the source of each, by its path. A folder in `pins` is mounted on itself, so that it cannot be moved. */
export function mountTable(pins: string[], files: Map<string, string>): string {
  const line = (source: string, path: string, options: string): string =>
    `${escaped(source)} ${escaped(path)} none ${options}\n`;
  return [
    ...pins.toSorted().map((pin) => line(pin, pin, "bind")),
    ...[...files].map(([path, source]) => line(source, path, "bind,ro,nosuid,nodev")),
  ].join("");
}

/** Gives the command that starts bubblewrap, for a table that the child has as this descriptor. */
export function afterMounting(bubblewrap: string, descriptor: number): string[] {
  const [unshare, mount] = [findProgram("unshare"), findProgram("mount")];
  if (!unshare || !mount) {
    throw new Failure(
      "SANDBOX",
      `Covering more than ${MAX_DIRECT_MOUNTS} files takes \`unshare\` and \`mount\`.`,
      {
        hint: "Install util-linux, or move the secret files out of the workspace.",
      },
    );
  }
  const script = `"$0" --all --no-mtab --no-canonicalize --fstab /dev/fd/${descriptor} && exec "$@" ${descriptor}<&-`;
  const identity = ["--unshare-user", "--uid", `${process.getuid?.()}`, "--gid", `${process.getgid?.()}`];
  return [
    unshare,
    "--map-root-user",
    "--mount",
    findProgram("bash") ?? "/bin/bash",
    "--norc",
    "-c",
    script,
    mount,
    bubblewrap,
    ...identity,
  ];
}
