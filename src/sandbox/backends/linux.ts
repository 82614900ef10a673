// A shell under bubblewrap.
import { withBubblewrap } from "../bubblewrap/bubblewrap.ts";
import { activityOf, letGitFinish, runsGit } from "../processes.ts";
import { startShell } from "../shell.ts";
import type { Confine } from "./backend.ts";

export const underBubblewrap: Confine = async (enclosure) => () => {
  const { env, limits, bridge } = enclosure;
  const shell = withBubblewrap(enclosure, (wrapper, fds) =>
    startShell({ wrapper, hasNamespace: true, fds, cwd: "/", env, limits, bridge }),
  );
  return {
    ...shell,
    activity: () => activityOf(shell.pid),
    runsGit: async () => runsGit(shell.pid),
    letGitFinish: (patienceMs) => letGitFinish(shell.pid, patienceMs),
  };
};
