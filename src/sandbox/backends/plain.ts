// Commands with no sandbox.
import { plainEnvironment } from "../environment.ts";
import { startShell } from "../shell.ts";
import type { Backend, Setting } from "./backend.ts";

export const plainBackend = ({ env }: Setting): Backend => ({
  async start({ root }, { limits }) {
    const shell = startShell({ wrapper: [], fds: [], cwd: root, env: plainEnvironment(env), limits });
    return { run: shell.run, halt: shell.kill, isCurrent: async () => true, finished: shell.ended };
  },
  async approve() {},
  async close() {},
});
