// Watches over one workspace while sandboxes live in it, and has its protected files reviewed when anything changes.

import { Queue } from "../../system/waiting.ts";
import { describeError } from "../../wire/failure.ts";
import { USES_SEATBELT } from "../seatbelt/choice.ts";
import { type Survey, Surveyor } from "../survey.ts";
import { openWatcher } from "../tree/inotify.ts";
import type { Layout } from "../types.ts";
import { HandoverFile } from "./handover.ts";
import type { Occupant } from "./occupant.ts";
import { Reviewer, type ReviewOptions } from "./review.ts";
import type { Undone } from "./undo.ts";

const REVIEW_DELAY_MS = 25;
const POLL_WITHOUT_WATCHER_MS = 250;

export interface GuardOptions extends ReviewOptions {
  /** AB_HOME. */
  home: string;
}

export class Guard {
  readonly #options: ReviewOptions;
  readonly #surveyor: Surveyor;
  readonly #reviewer: Reviewer;
  readonly #handover: HandoverFile;
  readonly #isWatched: boolean;
  readonly #queue = new Queue();
  #timer: Timer | undefined;

  constructor(options: GuardOptions) {
    const layout = options.layout();
    const watcher = USES_SEATBELT ? undefined : openWatcher();
    this.#options = options;
    this.#handover = new HandoverFile(options.home);
    this.#isWatched = watcher !== undefined;
    this.#surveyor = new Surveyor(layout, watcher, (path, kind) => {
      if (kind !== "content" || this.#reviewer.isTracking(path)) this.reviewSoon();
    });
    this.#reviewer = new Reviewer(options, this.#surveyor, layout);
  }

  /** Calls `start` with what its sandbox must cover. `beyond` has the folders that it shows outside the workspace. */
  admit<T extends Occupant>(
    beyond: string[],
    start: (layout: Layout, survey: Survey) => Promise<T>,
  ): Promise<T> {
    return this.#inTurn(() => this.#reviewer.admit(beyond, start));
  }

  /** Reviews what a command has left, and gives the state of things then. */
  check(): Promise<{ layout: Layout; survey: Survey }> {
    return this.#inTurn(async () => {
      await this.#reviewer.review();
      return { layout: this.#options.layout(), survey: await this.#reviewer.survey() };
    });
  }

  /** For a sandbox that has ended. */
  release(occupant: Occupant): Promise<void> {
    return this.#inTurn(() => this.#reviewer.release(occupant));
  }

  /** Redoes changes that the user has approved. */
  approve(undone: Undone[]): Promise<void> {
    return this.#inTurn(() => this.#reviewer.approve(undone));
  }

  reviewSoon(delay = REVIEW_DELAY_MS): void {
    if (this.#timer || !this.#reviewer.hasWork) return;
    this.#timer = setTimeout(() => {
      void this.#inTurn(async () => {
        this.#timer = undefined;
        await this.#reviewer.review();
        if (!this.#isWatched) this.reviewSoon(POLL_WITHOUT_WATCHER_MS);
      });
    }, delay).unref();
  }

  close(): Promise<void> {
    clearTimeout(this.#timer);
    return this.#inTurn(() => this.#surveyor.close());
  }

  /** A full disk must not keep a command from deleting files. */
  #handOver(): void {
    try {
      const handover = this.#reviewer.handOver();
      if (handover) this.#handover.write(handover);
      else this.#handover.remove();
    } catch (error) {
      this.#options.warn(
        `If \`ab\` is killed now, protected files will not be reviewed: ${describeError(error)}`,
      );
    }
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    return this.#queue.run(() => Promise.try(work).finally(() => this.#handOver()));
  }
}
