// What runs in a bundle's sandboxes. A new version of the bundle takes it over, if it would confine it alike.
import { describeError } from "../wire/failure.ts";
import { Conversations } from "./conversations.ts";
import type { Guards } from "./guard/leases.ts";

export class Sandboxes {
  readonly active: Conversations;
  readonly guards: Guards = new Map();
  /** All that its commands were confined by. Absent before the first. */
  confinement?: string;
  readonly #chores = new Set<Promise<void>>();
  #holders = 1;

  constructor(
    idleTimeout: number,
    private readonly warn: (message: string) => void,
  ) {
    this.active = new Conversations(idleTimeout, (work) => this.inBackground(work));
  }

  /** Work that nobody waits for but `release`. */
  inBackground(work: Promise<unknown>): void {
    const chore = work
      .then(undefined, (error) => this.warn(describeError(error)))
      .then(() => void this.#chores.delete(chore));
    this.#chores.add(chore);
  }

  share(): this {
    this.#holders++;
    return this;
  }

  /** The last release stops every process. */
  async release(): Promise<void> {
    if (--this.#holders === 0) this.inBackground(this.active.release(() => true, "`ab` is stopping."));
    await Promise.all(this.#chores);
  }
}
