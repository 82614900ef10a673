// Commands under bubblewrap. A conversation's sandboxes share one /tmp.
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { baseEnvironment } from "../../system/environment.ts";
import { sandboxEnvironment } from "../environment.ts";
import { setUpGit } from "../git/setup.ts";
import { type Lease, leaseGuard } from "../guard/leases.ts";
import { removeFolder } from "../remove.ts";
import { Sandbox } from "../sandbox.ts";
import { findToolchains } from "../toolchains.ts";
import type { Backend, Listener, Setting } from "./backend.ts";

export function linuxBackend(setting: Setting, listener: Listener): Backend {
  const toolchains = findToolchains(setting.userHome, setting.env.PATH);
  let temporary: string | undefined;
  let lease: Lease | undefined;

  return {
    async start(layout, { network, limits, needs }) {
      lease ??= leaseGuard(setting);
      if (!temporary) {
        temporary = mkdtempSync(join(tmpdir(), "ab-sandbox-"));
        // In a private workspace it is not the operator who commits.
        await setUpGit(temporary, layout.root, setting.isProject ? baseEnvironment(setting.env) : undefined);
      }
      return Sandbox.start(layout, needs, {
        ...setting,
        ...listener,
        guard: lease.guard,
        network: network.isShared,
        bridge: await network.bridge(),
        limits,
        temporary,
        toolchains: toolchains.paths,
        env: { ...sandboxEnvironment(setting.env, network.isShared), ...toolchains.variables },
      });
    },
    approve: async (changes) => lease?.guard.approve(changes),
    async close() {
      await Promise.all([lease?.release(), temporary && removeFolder(temporary)]);
    },
  };
}
