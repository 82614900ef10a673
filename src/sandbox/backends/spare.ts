// Starts a conversation's next sandbox while the model thinks. Nothing has run in a spare, so it needs no guard, and
// each command still gets a fresh sandbox. It is used only if it is what would be started now.
import { identityOf, inspect, stampOf } from "../paths.ts";
import type { Confine, ConfinedShell, Enclosure } from "./backend.ts";

/** Starting one holds up this process, so the command's result goes to the model first. */
const DELAY_MS = 3;
const LIFETIME_MS = 60_000;
const MAX_SPARES = 8;

let spares = 0;

interface Plan {
  enclosure: Enclosure;
  launch(): ConfinedShell;
  key: string;
}

/** Changes with the mounts, and when a covered path has been replaced, moved or linked, which may lose it its mount. */
function keyOf({ root, mounts, env, network, limits }: Enclosure): string {
  const targets = [...mounts.byPath].map(([path, access]) => {
    const stats = inspect(path);
    const isShownFolder = stats?.isDirectory() && (access === "writable" || access === "readable");
    return [path, access, isShownFolder ? identityOf(path) : stampOf(stats)];
  });
  return JSON.stringify([root, targets, mounts.links.map(identityOf), env, network, limits]);
}

export class Spare {
  #last: Plan | undefined;
  #waiting: { key: string; shell: ConfinedShell } | undefined;
  #timer: Timer | undefined;

  constructor(private readonly afresh: Confine) {}

  readonly confine: Confine = async (enclosure) => {
    const launch = await this.afresh(enclosure);
    // A bridge serves one sandbox, and a spare would count against a user's limits.
    if (enclosure.bridge || enclosure.limits.isExpendable) return launch;
    const key = keyOf(enclosure);
    if (this.#waiting?.key !== key) await this.discard();
    this.#last = { enclosure, launch, key };
    return () => this.#take() ?? launch();
  };

  /** For when the last sandbox has ended and been reviewed. */
  prepare(): void {
    if (this.#waiting) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#start(), DELAY_MS).unref();
  }

  async discard(): Promise<void> {
    this.#last = undefined;
    await this.#take()?.kill();
  }

  #take(): ConfinedShell | undefined {
    clearTimeout(this.#timer);
    const shell = this.#waiting?.shell;
    this.#waiting = undefined;
    if (shell) spares--;
    return shell;
  }

  #start(): void {
    const plan = this.#last;
    // Bubblewrap would make anew what has gone since.
    if (!plan || spares >= MAX_SPARES || keyOf(plan.enclosure) !== plan.key) return;
    try {
      const shell = plan.launch();
      spares++;
      this.#waiting = { key: plan.key, shell };
      this.#timer = setTimeout(() => this.discard(), LIFETIME_MS).unref();
      void shell.ended.then(() => this.#waiting?.shell === shell && this.#take());
    } catch {
      // The next command will start its own, and report what is wrong.
    }
  }
}
