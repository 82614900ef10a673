// The part of the machine that every sandbox sees.
import { readdirSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { inspect, realPath } from "../paths.ts";
import { IS_MAC } from "../seatbelt/choice.ts";

/** Git and Python are in /Applications or /Library, with Xcode. /etc and /var are links into /private. */
const MAC_FOLDERS = [
  "/System",
  "/Library",
  "/Applications",
  "/private/etc",
  "/private/var/db",
  "/private/var/run",
  "/private/var/select",
];

/** A list and not `/`, because a read-only mount still lets a command connect to the sockets in it. */
export const SYSTEM_FOLDERS = [
  "/usr",
  "/etc",
  "/opt",
  "/bin",
  "/sbin",
  "/lib",
  "/lib32",
  "/lib64",
  "/nix/store",
  ...(IS_MAC ? MAC_FOLDERS : []),
];

export function systemArguments(): string[] {
  const mounts = SYSTEM_FOLDERS.flatMap((folder) => {
    const stats = inspect(folder);
    if (!stats) return [];
    return stats.isSymbolicLink()
      ? ["--symlink", readlinkSync(folder), folder]
      : ["--ro-bind", folder, folder];
  });
  // Root keeps its capabilities unless they are dropped, and could then undo any mount.
  const isolation = [
    "--unshare-all",
    "--cap-drop",
    "ALL",
    "--die-with-parent",
    "--new-session",
    "--as-pid-1",
  ];
  return [...isolation, ...mounts, "--proc", "/proc", "--dev", "/dev"];
}

/** What only its owner or group may read, which for root includes password hashes and private keys. */
function privateFiles(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    const stats = entry.isSymbolicLink() ? undefined : inspect(path);
    if (!stats) return [];
    if (!(stats.mode & 0o004)) return stats.size > 0 ? [path] : [];
    return stats.isDirectory() ? privateFiles(path) : [];
  });
}

let secrets: string[] | undefined;

export function systemSecrets(): string[] {
  secrets ??= [...privateFiles(realPath("/etc")), realPath("/etc/environment"), "/Library/Keychains"];
  return secrets;
}
