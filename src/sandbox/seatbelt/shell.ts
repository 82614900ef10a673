// A shell under Seatbelt.
import { join } from "node:path";
import type { Confine, ConfinedShell, Enclosure } from "../backends/backend.ts";
import { OWN_PROCESSES, startShell } from "../shell.ts";
import { Family, newMark, SYSTEM_PATH } from "./family.ts";
import { planRules } from "./rules.ts";
import { WRAPPER_PROCESSES, wrapperFor } from "./wrapper.ts";

function start(wrapper: string[], { root, temporary, env }: Enclosure): ConfinedShell {
  const mark = newMark();
  // The wrapper looks for a program before it is confined, and a command may write to a folder on the user's PATH.
  // It also drops exported functions. So both are set inside.
  const setInside = Object.entries(env).filter(([name]) => name === "PATH" || name.startsWith("BASH_FUNC_"));
  // Apple's git and python3 keep a cache, in a folder that does not follow TMPDIR.
  const places = { HOME: temporary, TMPDIR: temporary, xcrun_db: join(temporary, ".xcrun_db") };
  const shell = startShell({
    wrapper: [...wrapper, "/usr/bin/env", ...setInside.map((entry) => entry.join("="))],
    fds: [],
    cwd: root,
    env: { ...env, ...mark, ...places, PATH: SYSTEM_PATH },
    limits: {},
  });
  const family = new Family(shell.pid, mark);
  let isBusy = false;
  const ended = shell.ended.then(() => family.end());

  return {
    coversByName: true,
    ended,
    async run(command) {
      isBusy = true;
      const ending = await shell.run(command);
      if (!ending) return undefined;
      isBusy = (await family.members()).length !== OWN_PROCESSES + WRAPPER_PROCESSES;
      return { ...ending, isBusy };
    },
    // Nothing tells one command's processes from another's, or whether they have slept.
    interrupt: async () => false,
    activity: () => undefined,
    runsGit: () => family.runsGit(),
    letGitFinish: (patienceMs) => family.letGitFinish(patienceMs),
    async kill() {
      // The family goes first, while those that left the group can still be told by their parents.
      if (isBusy) await family.end();
      else family.dismiss();
      await shell.kill();
      await ended;
    },
  };
}

export const underSeatbelt: Confine = async (enclosure) => {
  const { network, temporary } = enclosure;
  const wrapper = await wrapperFor({ rules: planRules(enclosure), network, temporary });
  return () => start(wrapper, enclosure);
};
