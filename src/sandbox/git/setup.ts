// What git needs in order to work in a sandbox, which has neither the user's settings nor the secret files.

import { join, resolve } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { outputOf, spawnChild } from "../../system/children.ts";
import { writePrivateFile } from "../../system/private-files.ts";
import { followLinks, readSmallFile } from "../paths.ts";
import { findProgram } from "../programs.ts";

const MAX_IGNORE_BYTES = 1024 * 1024;

/** What `isEnvFile` matches. Git gives up on a file that it cannot open, unless it ignores it. */
const IGNORED =
  ".env .env[._-]* .envrc .envrc[._-]* *.env !*/ !.env*.d.ts !.env*.d.[cm]ts !.env*.schema !.env*.md"
    .split(" ")
    .concat(
      ["example", "sample", "template", "dist"].flatMap((word) => [`!.env*.${word}*`, `!*${word}.env`]),
    );

/** Of all the user's settings only these, since others hold tokens or name programs. */
async function readSettings(cwd: string, env: Record<string, string>): Promise<Record<string, string>> {
  const git = findProgram("git");
  if (!git) return {};
  const keys = "^(user\\.(name|email)|core\\.excludesfile)$";
  const query = [git, "config", "--global", "--includes", "--get-regexp", keys];
  const { stdout } = await outputOf(spawnChild(query, { cwd, env, stderr: "ignore", timeout: 5000 }));
  return Object.fromEntries(
    [...stdout.matchAll(/^\w+\.(\w+) (.*)$/gm)].map(([, key, value]) => [key, value]),
  );
}

/** The user's git identity, and the patterns that they ignore in every repository. */
export async function usersGit(
  root: string,
  env?: Record<string, string>,
): Promise<{ identity: Record<string, string>; ignored: string }> {
  const { excludesfile = "~/.config/git/ignore", ...identity } = env ? await readSettings(root, env) : {};
  const excludes = env?.HOME && resolve(root, excludesfile.replace(/^~(?=\/)/, env.HOME));
  // A command could have pointed a link in the workspace at any file.
  const real = excludes && followLinks(excludes, (link) => !isWithin(root, link));
  return { identity, ignored: String((real && readSmallFile(real, MAX_IGNORE_BYTES)) || "") };
}

/**
 * `home` is the sandbox's, before any command has run in it. Commits are by the user whose `env` is given, and
 * leave out what that user ignores in every repository.
 */
export async function setUpGit(home: string, root: string, env?: Record<string, string>): Promise<void> {
  const { identity, ignored } = await usersGit(root, env);
  const lines = Object.entries(identity).map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
  writePrivateFile(join(home, ".config/git/ignore"), [...IGNORED, ignored].join("\n"));
  writePrivateFile(join(home, ".config/git/config"), ["[user]", ...lines, ""].join("\n"));
}
