// Commands with no sandbox.
import { plainEnvironment } from "../environment.ts";
import { startShell } from "../shell.ts";
import type { Backend, Setting } from "./backend.ts";

export const plainBackend = ({ env }: Setting): Backend => ({
  async start({ root }, { limits }) {
    const shell = startShell({ wrapper: [], fds: [], cwd: root, env: await plainEnvironment(env), limits });
    const { run, interrupt, kill: halt, ended: finished } = shell;
    return { run, interrupt, halt, isCurrent: async () => true, finished };
  },
  hasFiles: () => false,
  async approve() {},
  async close() {},
});
