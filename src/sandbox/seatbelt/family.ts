// A sandbox's processes, where there is no process namespace and no /proc. They are those in its process group,
// those with its mark in their environment, and the descendants of both.
import { outputOf, spawnChild } from "../../system/children.ts";
import { newId } from "../../system/ids.ts";
import { IS_MAC } from "./choice.ts";

const POLL_MS = 25;
const FINISH_MS = 3000;
const CLEAN_UP_MS = 500;

export const SYSTEM_PATH = "/usr/bin:/bin";

/** Prints each member's id, parent and name. No environment gets past awk. */
const LIST = `ps ${IS_MAC ? "-AEww" : "axeww"} -o pid= -o ppid= -o pgid= -o state= -o ucomm= -o command= | awk '
  $4 !~ /^Z/ {
    parent[$1] = $2; name[$1] = $5
    if ($3 == ENVIRON["LEADER"] || index($0, "AB_SANDBOX=" ENVIRON["MARK"])) known[$1] = 1
  }
  END {
    for (pid in name) {
      for (up = pid; up + 0 > 1 && !(up in known); ) up = parent[up]
      if (up in known) print pid, parent[pid], name[pid]
    }
  }'`;

/** Waits until its input closes, which it also does when `ab` is killed. A member may fork as it is being listed. */
const SWEEP = `
read -r _
for round in 1 2 3 4 5 6 7 8 9 10; do
  members=$(${LIST} | cut -d " " -f 1)
  [ -n "$members" ] || break
  kill -s KILL $members
done`;

interface Member {
  pid: number;
  parent: number;
  name: string;
}

const isGit = ({ name }: Member): boolean => name === "git";

async function linesOf(script: string, variables: Record<string, string> = {}): Promise<string[]> {
  const env = { ...variables, PATH: SYSTEM_PATH };
  const { stdout } = await outputOf(
    spawnChild(["/bin/sh", "-c", script], { cwd: "/", env, stderr: "ignore" }),
  );
  return stdout.match(/.+/g) ?? [];
}

/** Anyone's, in any folder, since `ps` does not say where a process works. */
export const isAnyGitRunning = async (): Promise<boolean> =>
  (await linesOf("ps -A -o state= -o ucomm=")).some((line) => /^\s*[^Z\s]\S*\s+git\s*$/.test(line));

function signal(members: Member[], name: NodeJS.Signals): void {
  for (const { pid } of members) {
    try {
      process.kill(pid, name);
    } catch {
      // It has ended.
    }
  }
}

export const newMark = (): { AB_SANDBOX: string } => ({ AB_SANDBOX: newId("box") });

export class Family {
  readonly #variables: Record<string, string>;
  readonly #sweeper: Bun.Subprocess<"pipe", "ignore", "ignore">;

  /** `leader` has a process group of its own, and `mark` in its environment. */
  constructor(leader: number, mark: ReturnType<typeof newMark>) {
    this.#variables = { LEADER: `${leader}`, MARK: mark.AB_SANDBOX };
    this.#sweeper = Bun.spawn(["/bin/sh", "-c", SWEEP], {
      cwd: "/",
      env: { ...this.#variables, PATH: SYSTEM_PATH },
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
    });
  }

  async members(): Promise<Member[]> {
    return (await linesOf(LIST, this.#variables)).map((line) => {
      const [pid, parent, name = ""] = line.split(" ");
      return { pid: Number(pid), parent: Number(parent), name };
    });
  }

  async runsGit(): Promise<boolean> {
    return (await this.members()).some(isGit);
  }

  /** Holds back all else while git finishes. A git that takes too long is asked to stop, and removes its locks. */
  async letGitFinish(patienceMs = FINISH_MS): Promise<void> {
    const members = await this.members();
    if (!members.some(isGit)) return;
    const servesGit = (member?: Member): boolean =>
      member !== undefined && (isGit(member) || servesGit(members.find(({ pid }) => pid === member.parent)));
    // Git's output has to flow on.
    const others = members.filter((member) => !servesGit(member) && member.name !== "cat");
    signal(others, "SIGSTOP");
    await this.#awaitGit(patienceMs);
    signal((await this.members()).filter(isGit), "SIGTERM");
    await this.#awaitGit(CLEAN_UP_MS);
  }

  /** Kills every member. */
  async end(): Promise<void> {
    await this.#sweeper.stdin.end();
    await this.#sweeper.exited;
  }

  /** For when only the leader's group is left, which ends with it. */
  dismiss(): void {
    this.#sweeper.kill("SIGKILL");
  }

  async #awaitGit(ms: number): Promise<void> {
    for (const deadline = Date.now() + ms; Date.now() < deadline && (await this.runsGit()); )
      await Bun.sleep(POLL_MS);
  }
}
