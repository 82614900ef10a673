// Repositories that track protected files, and the user's own shell beside the sandbox.
import { cleanEnv, scratch } from "../support/ab.ts";

/** With one author and one date, the same commands make the same commits. */
export const SAME_COMMITS = ["AUTHOR", "COMMITTER"]
  .flatMap((role) => [
    `GIT_${role}_NAME=a`,
    `GIT_${role}_EMAIL=a@example.com`,
    `GIT_${role}_DATE='1700000000 +0000'`,
  ])
  .join(" ");

/** Runs a line outside the sandbox. */
export async function shell(cwd, line) {
  const env = cleanEnv({ HOME: "/nonexistent", GIT_EDITOR: "true" });
  const child = Bun.spawn(["bash", "-c", `exec 2>&1; export ${SAME_COMMITS}; ${line}`], { cwd, env });
  const [text, code] = await Promise.all([child.stdout.text(), child.exited]);
  return { text: text.trim(), code };
}

export async function user(cwd, line) {
  const { text, code } = await shell(cwd, line);
  if (code !== 0) throw new Error(`${line}: ${text}`);
  return text;
}

const LINES = Array.from({ length: 12 }, (_, index) => `line ${index + 1}\n`).join("");

/**
 * `topic` is checked out. Since it branched, it has changed the end of the settings and added a file, and `main` has
 * changed their start. `servers` adds `.mcp.json` and a command, and `bare` deletes `.claude`.
 */
export async function makeRepository(files = {}) {
  const root = scratch({ ".claude/settings.json": LINES, "pkg/a.txt": LINES, "b.txt": LINES, ...files });
  await user(
    root,
    `git init -qb main && git add -A && git commit -qm start
     git checkout -qb servers && echo '{}' > .mcp.json && mkdir .claude/commands && echo go > .claude/commands/go.md
     git add -A && git commit -qm servers
     git checkout -qb bare main && git rm -rq .claude && git commit -qm bare
     git checkout -qb topic main && sed -i '12s/$/ topic/' .claude/settings.json && echo own > pkg/own.txt
     git add -A && git commit -qm topic
     git checkout -q main && sed -i '1s/$/ main/' .claude/settings.json b.txt && git commit -qam main
     git checkout -q topic`,
  );
  return root;
}

/** A process that never rests, as a dev server may not. */
export const RESTLESS = "while :; do sleep 0.02; done >/dev/null 2>&1 &";
