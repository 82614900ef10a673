import { spawnChild } from "../../system/children.ts";
import { findProgram, trustedPath } from "../programs.ts";

const DEADLINE_MS = 5000;

/** Runs git with no repository and none of the user's settings, so that it obeys only its arguments. */
export async function runGit(
  args: string[],
  input?: Buffer,
  variables: Record<string, string> = {},
): Promise<{ ok: boolean; output: Buffer }> {
  if (!findProgram("git")) return { ok: false, output: Buffer.alloc(0) };
  const env = { PATH: trustedPath(), GIT_DIR: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", ...variables };
  const stdin = input?.length ? input : "ignore";
  const child = spawnChild(["git", ...args], {
    cwd: "/",
    env,
    stdin,
    stderr: "ignore",
    timeout: DEADLINE_MS,
  });
  const [output, code] = await Promise.all([new Response(child.stdout).arrayBuffer(), child.exited]);
  return { ok: code === 0, output: Buffer.from(output) };
}
