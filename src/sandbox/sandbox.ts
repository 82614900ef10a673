// One confined shell, from its start until its workspace has been reviewed for the last time.
import { dirname } from "node:path";
import { shellWord } from "../wire/text.ts";
import type { Confine, ConfinedShell, Enclosure } from "./backends/backend.ts";
import {
  accessAt,
  foldersBeyond,
  type Machine,
  type Mounts,
  planMounts,
  writesToGit,
} from "./bubblewrap/mounts.ts";
import { differsAmong } from "./git/secrets.ts";
import type { Guard } from "./guard/guard.ts";
import type { Reach } from "./guard/handover.ts";
import type { Occupant } from "./guard/occupant.ts";
import type { Undone } from "./guard/undo.ts";
import { identityOf } from "./paths.ts";
import type { Command, Ending } from "./shell.ts";
import type { Survey } from "./survey.ts";
import type { Layout, Needs } from "./types.ts";

/** How long after a command's start or end to look whether the sandbox has come to rest. */
const REST_DELAYS_MS = [50, 150, 500, 2000];

/** Otherwise it is looked at no more often than this, since a project may have hundreds. */
const LISTEN_MS = 1000;

export interface SandboxOptions extends Machine, Omit<Enclosure, "root" | "mounts"> {
  confine: Confine;
  guard: Guard;
  onUndone(undone: Undone[]): void;
  onHalt(reason: string): void;
}

/**
 * Git takes a stand-in for an unchanged file, and would fail halfway through a checkout that has to replace it.
 * Without one, it sees a changed file, and refuses at the start.
 */
async function withSafeStandIns(survey: Survey, { git, targets }: Needs): Promise<Survey> {
  if (git !== "switches") return survey;
  const standIns = new Map(survey.standIns);
  for (const [path, shown] of standIns)
    if (!targets || (await differsAmong(path, shown, targets))) standIns.delete(path);
  return { ...survey, standIns };
}

export class Sandbox implements Occupant {
  readonly usesGit: boolean;
  isBusy = false;
  /** Settles when no process is left and the workspace has been reviewed. */
  readonly finished: Promise<void>;
  readonly onUndone: SandboxOptions["onUndone"];
  readonly #options: SandboxOptions;
  readonly #needs: Needs;
  readonly #mounts: Mounts;
  readonly #identities = new Map<string, string>();
  readonly #covered: Set<string>;
  readonly #shell: ConfinedShell;
  #activity: string | undefined;
  #listenedAt = 0;
  #restTimers: Timer[] = [];
  #wasSpared = false;
  /** Whether it is certain that nothing but its shell is left. */
  #isEmpty = false;

  static start(layout: Layout, needs: Needs, options: SandboxOptions): Promise<Sandbox> {
    return options.guard.admit([...foldersBeyond(layout, needs).keys()], async (current, survey) => {
      const mounts = planMounts(current, await withSafeStandIns(survey, needs), needs, options);
      const launch = await options.confine({ ...options, root: current.root, mounts });
      return new Sandbox(launch, mounts, needs, options);
    });
  }

  private constructor(launch: () => ConfinedShell, mounts: Mounts, needs: Needs, options: SandboxOptions) {
    this.usesGit = writesToGit(needs);
    this.onUndone = options.onUndone;
    this.#options = options;
    this.#needs = needs;
    this.#mounts = mounts;
    for (const [path, access] of mounts.byPath)
      if (access !== "writable") this.#identities.set(path, identityOf(path));
    this.#shell = launch();
    this.#covered = new Set(this.#shell.coversByName ? [] : this.#identities.values());
    this.finished = this.#shell.ended.then(() => {
      this.#awaitRest([]);
      this.#isEmpty = true;
      this.isBusy = false;
      return options.guard.release(this);
    });
  }

  async run(command: Command): Promise<Ending | undefined> {
    this.isBusy = true;
    this.#isEmpty = false;
    this.#awaitRest(REST_DELAYS_MS);
    const ending = await this.#shell.run({ ...command, line: this.#preamble() + command.line });
    this.#isEmpty = !ending?.isBusy;
    this.#awaitRest(this.#isEmpty ? [] : REST_DELAYS_MS);
    this.isBusy = false;
    return ending;
  }

  get pid(): number | undefined {
    return this.#shell.pid;
  }

  interrupt(): Promise<boolean> {
    return this.#shell.interrupt();
  }

  /** Whether it still covers the files that it should. */
  async isCurrent(): Promise<boolean> {
    const { layout, survey } = await this.#options.guard.check();
    return [...planMounts(layout, survey, this.#needs, this.#options).byPath].every(([path, access]) => {
      const isSame = Bun.deepEquals(access, this.#mounts.byPath.get(path));
      return isSame && (access === "writable" || this.#identities.get(path) === identityOf(path));
    });
  }

  get reach(): Reach {
    return [...this.#mounts.byPath].map(([path, access]) => [path, access === "writable"]);
  }

  canWrite(path: string): boolean {
    return accessAt(this.#mounts.byPath, path) === "writable";
  }

  hasCovered(path: string): boolean {
    return !this.canWrite(path) || this.#covered.has(identityOf(path));
  }

  recheckCovers(isAtRisk: (path: string) => boolean): void {
    for (const [path, identity] of this.#identities) {
      if (!isAtRisk(path) || identity === identityOf(path)) continue;
      this.#mounts.byPath.delete(path);
      this.#identities.delete(path);
      this.#covered.delete(identity);
    }
  }

  listen(): () => boolean {
    const earlier = this.#activity;
    if (!this.#isEmpty && Date.now() - this.#listenedAt > LISTEN_MS) {
      this.#activity = this.#shell.activity();
      this.#listenedAt = Date.now();
    }
    return () => earlier !== undefined && !this.#isEmpty && earlier === this.#shell.activity();
  }

  async halt(reason?: string, patienceMs?: number): Promise<void> {
    if (reason && !this.#isEmpty) this.#options.onHalt(reason);
    if (!this.#isEmpty) await this.#shell.letGitFinish(patienceMs);
    await this.#shell.kill();
  }

  async haltUnlessInGit(): Promise<void> {
    if (this.#wasSpared || !(await this.#shell.runsGit()))
      return this.halt("Running processes were stopped.");
    this.#wasSpared = true;
  }

  /** Until git has seen that a stand-in is unchanged, `reset --hard` tries to replace it. */
  #preamble(): string {
    const standIns = [...this.#mounts.byPath].filter(([, access]) => access instanceof Buffer);
    const folders = new Set(this.#needs.git === "switches" ? standIns.map(([path]) => dirname(path)) : []);
    return [...folders]
      .map((folder) => `git -C ${shellWord(folder)} update-index --refresh &>/dev/null; `)
      .join("");
  }

  /** A review notes what its processes are doing. If they then sleep, a change is known to be the user's. */
  #awaitRest(delays: number[]): void {
    for (const timer of this.#restTimers) clearTimeout(timer);
    const look = (): void => {
      this.#listenedAt = 0;
      this.#options.guard.reviewSoon();
    };
    this.#restTimers = delays.map((delay) => setTimeout(look, delay).unref());
  }
}
