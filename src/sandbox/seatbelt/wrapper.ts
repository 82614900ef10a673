// The command line that sandbox-runtime makes of a sandbox's rules. Its `SandboxManager` is passed over, because
// that has one configuration and one proxy for a whole process, and here each conversation has its own.
import { wrapCommandWithSandboxLinux } from "@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js";
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { Failure } from "../../wire/failure.ts";
import { IS_MAC } from "./choice.ts";
import type { Rules } from "./rules.ts";

export interface Profile {
  rules: Rules;
  /** All of it or none. */
  network: boolean;
  /** Programs may talk through sockets in this folder. */
  temporary: string;
}

/** How many processes stay beside the shell. `sandbox-exec` becomes it, and bubblewrap keeps two. */
export const WRAPPER_PROCESSES = IS_MAC ? 0 : 2;

/** The profile is an argument, and macOS has 1 MiB for all of those and the environment. */
const MAX_LINE_BYTES = 900 * 1024;

function parameters({ rules, network }: Profile) {
  return {
    // Runs the words that follow the command line.
    command: 'exec "$0" "$@"',
    binShell: "/bin/sh",
    needsNetworkRestriction: !network,
    // In the other lists, a name such as `[id]` would be a pattern.
    readConfig: { denyOnly: [], literalDenyOnly: rules.unreadable, literalAllowWithinDeny: rules.readable },
    writeConfig: {
      allowOnly: [],
      denyWithinAllow: [],
      literalAllowOnly: rules.writable,
      literalDenyWithinAllow: rules.unwritable,
      // Despite its name, here this allows nothing. It leaves out the library's own list of protected files,
      // which goes by `ab`'s current folder and would stop git halfway through a checkout.
      allowByDefault: true as const,
    },
  };
}

export function seatbeltLine(profile: Profile): string {
  const line = wrapCommandWithSandboxMacOS({
    ...parameters(profile),
    allowUnixSockets: [profile.temporary],
    // The service that checks certificates, which can itself reach the network.
    enableWeakerNetworkIsolation: profile.network,
  });
  if (Buffer.byteLength(line) <= MAX_LINE_BYTES) return line;
  throw new Failure("SANDBOX", "The workspace has too many secret and protected files for Seatbelt.", {
    hint: "Name a smaller folder with --project, or deny whole folders in place of their files.",
  });
}

/** Its filter for sockets is a program that `ab` does not carry. */
const bubblewrapLine = (profile: Profile): Promise<string> =>
  wrapCommandWithSandboxLinux({
    ...parameters(profile),
    allowAllUnixSockets: true,
    bwrapPath: "/usr/bin/bwrap",
  });

/** What goes before a program's command line. */
export async function wrapperFor(profile: Profile): Promise<string[]> {
  const line = IS_MAC ? seatbeltLine(profile) : await bubblewrapLine(profile);
  return ["/bin/sh", "-c", `exec ${line} "$@"`, "sh"];
}
