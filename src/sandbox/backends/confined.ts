// Commands under bubblewrap or Seatbelt. A conversation's sandboxes share one temporary folder.
import { baseEnvironment } from "../../system/environment.ts";
import { sandboxEnvironment } from "../environment.ts";
import { setUpGit } from "../git/setup.ts";
import { type Lease, leaseGuard } from "../guard/leases.ts";
import { Sandbox } from "../sandbox.ts";
import { USES_SEATBELT } from "../seatbelt/choice.ts";
import { findToolchains } from "../toolchains.ts";
import type { Backend, Listener, Setting } from "./backend.ts";
import { underBubblewrap } from "./linux.ts";
import { Spare } from "./spare.ts";
import { Temporary } from "./temporary.ts";

const NO_BRIDGE = "Commands have no network, because a list of hosts, --allow-net and --publish need Linux.";

export function confinedBackend(setting: Setting, listener: Listener): Backend {
  const toolchains = findToolchains(setting.userHome, setting.env.PATH);
  const spare = new Spare(underBubblewrap);
  let temporary: Temporary | undefined;
  let lease: Lease | undefined;

  return {
    async start(layout, { network, limits, needs }) {
      lease ??= leaseGuard(setting);
      const bridge = await network.bridge();
      if (!temporary) {
        if (bridge && USES_SEATBELT) setting.warn(NO_BRIDGE);
        temporary = new Temporary(setting.temporary);
        // In a private workspace it is not the operator who commits.
        await setUpGit(
          temporary.path,
          layout.root,
          setting.isProject ? baseEnvironment(setting.env) : undefined,
        );
      }
      const sandbox = await Sandbox.start(layout, needs, {
        ...setting,
        ...listener,
        confine: USES_SEATBELT ? (await import("../seatbelt/shell.ts")).underSeatbelt : spare.confine,
        guard: lease.guard,
        network: network.isShared,
        bridge,
        certificates: await network.certificates(),
        limits,
        temporary: temporary.path,
        toolchains: toolchains.paths,
        env: { ...(await sandboxEnvironment(setting.env, network.isShared)), ...toolchains.variables },
      });
      // A line with git has mounts of its own, which the next line is unlikely to want.
      if (!sandbox.usesGit && !needs.isReadOnly) void sandbox.finished.then(() => spare.prepare());
      return sandbox;
    },
    hasFiles: () => temporary?.hasFiles() ?? false,
    approve: async (changes) => lease?.guard.approve(changes),
    async close() {
      await spare.discard();
      await Promise.all([lease?.release(), temporary?.remove()]);
    },
  };
}
