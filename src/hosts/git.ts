// Commands cannot read the user's git settings, which may hold tokens, so they get a file with what git needs of them.
import { join } from "node:path";
import { usersGit } from "../sandbox/git/setup.ts";
import { baseEnvironment } from "../system/environment.ts";
import { writePrivateFile } from "../system/private-files.ts";
import type { LaunchPlan } from "./adapter.ts";

/** Commands must be able to read `folder`. Git passes over `unseen`, besides what the user ignores everywhere. */
export async function gitVariables(
  { project, env }: LaunchPlan,
  folder: string,
  unseen: string[],
): Promise<Record<string, string>> {
  const { identity, ignored } = await usersGit(project, baseEnvironment(env));
  const [excludes, config] = [join(folder, ".git-excludes"), join(folder, ".git-config")];
  writePrivateFile(excludes, [...unseen, ignored].join("\n"));
  const settings = { include: { path: env.GIT_CONFIG_SYSTEM ?? "/etc/gitconfig" }, user: identity };
  const lines = Object.entries(settings).flatMap(([section, values]) => [
    `[${section}]`,
    ...Object.entries(values).map(([key, value]) => `${key} = ${JSON.stringify(value)}`),
  ]);
  writePrivateFile(config, `${lines.join("\n")}\n`);
  const index = Number(env.GIT_CONFIG_COUNT ?? 0);
  return {
    // As the system's, so that a repository's own author wins.
    ...(process.platform === "linux" && { GIT_CONFIG_SYSTEM: config }),
    GIT_CONFIG_COUNT: String(index + 1),
    [`GIT_CONFIG_KEY_${index}`]: "core.excludesFile",
    [`GIT_CONFIG_VALUE_${index}`]: excludes,
  };
}
