// What it takes to start a real host on the active epoch.
import { HOSTS } from "../../hosts/hosts.ts";
import { findHost, launchHost } from "../../hosts/launch.ts";
import type { HostAvailability } from "../../wire/dev/sessions.ts";
import { describeError } from "../../wire/failure.ts";
import type { HostName } from "../../wire/hooks.ts";
import { DevError } from "../error.ts";
import { ensureInstall } from "../project/installs.ts";
import type { Project } from "../project/project.ts";
import type { Launcher } from "./host-sessions.ts";

const TERMINAL = { TERM: "xterm-256color", COLORTERM: "truecolor" };

/** Inherited from an outer `ab`, these would send this host's receipts, or the operator's token, astray. */
const WITHHELD = ["AGENT_BUNDLE_DEV_TRACE_URL", "AGENT_BUNDLE_DEV_TRACE_TOKEN", "AB_TOKEN"];

export function hostLauncher(project: Project): Launcher {
  function availability(host: HostName): HostAvailability {
    const executable = findHost(host, process.env);
    if (executable && project.active) return { host, launchable: true, executable };
    const reason = executable
      ? "The bundle has not built yet, so there is nothing to install in the host."
      : `${host} is not on PATH. Install it with: npm install -g ${HOSTS[host].package}`;
    return { host, launchable: false, reason, executable };
  }

  return {
    availability,
    async prepare(host, prompt, sessionId) {
      const { reason } = availability(host);
      if (reason) throw new DevError("sessionLaunch", reason);
      const epoch = project.current();
      const { source: projectRoot, log } = epoch.runtime;
      const hold = epoch.agent.hold();
      try {
        const install = ensureInstall(epoch, host);
        const inherited = Object.entries(process.env).filter(([name]) => !WITHHELD.includes(name));
        const env = { ...Object.fromEntries(inherited), ...TERMINAL, AGENT_BUNDLE_DEV_SESSION: sessionId };
        const launch = await launchHost({ dir: install, env, log, prompt });
        return {
          command: launch.argv,
          cwd: launch.cwd,
          env: launch.env as Record<string, string>,
          authority: { projectRoot, epochId: epoch.id, install },
          release() {
            hold[Symbol.dispose]();
            launch.cleanUp().catch((error) => log("warn", describeError(error)));
          },
        };
      } catch (error) {
        hold[Symbol.dispose]();
        throw new DevError("sessionLaunch", describeError(error));
      }
    },
  };
}
