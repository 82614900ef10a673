// The conversations that have run a command lately. What they leave running or in /tmp lives in this process alone,
// so a mark in the conversation's folder says who has it, and the model is told when it is gone.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { newId } from "../system/ids.ts";
import { writePrivateFile } from "../system/private-files.ts";
import { LONGEST_TIMER_MS } from "../system/waiting.ts";
import { inspect } from "./paths.ts";
import type { Runner } from "./runner.ts";
import type { CommandOptions, CommandOutcome } from "./types.ts";

/** How soon to notice that another process has deleted a conversation, or taken it over. */
const PATROL_MS = 2000;

const LOST =
  "Background processes that earlier commands started have been stopped, and /tmp has been emptied: the " +
  "conversation was idle or closed, or has moved to another server process.";

export interface Conversation {
  /** Its own folder, which names it. */
  folder: string;
  user: string;
  sessionId: string;
  root: string;
}

interface Activity extends Conversation {
  runner: Runner;
  running: number;
  idle: Timer;
  /** What it has written to the mark, while it has something to lose. */
  mark?: string;
}

const markOf = (folder: string): string => join(folder, "sandbox");

function readMark(folder: string): string | undefined {
  try {
    return inspect(markOf(folder)) && readFileSync(markOf(folder), "utf8");
  } catch {
    // Another process has just removed it.
    return undefined;
  }
}

export class Conversations {
  readonly #active = new Map<string, Activity>();
  #patrol: Timer | undefined;

  constructor(
    private readonly idleTimeout: number,
    private readonly inBackground: (work: Promise<unknown>) => void,
  ) {}

  has(folder: string): boolean {
    return this.#active.has(folder);
  }

  touch(folder: string): void {
    this.#active.get(folder)?.idle.refresh();
  }

  async run(
    conversation: Conversation,
    createRunner: () => Runner,
    command: string,
    options: CommandOptions,
  ): Promise<CommandOutcome> {
    const loss = this.takeLoss(conversation.folder);
    const activity = this.#active.get(conversation.folder) ?? this.#activate(conversation, createRunner());
    activity.running++;
    try {
      const { code, notes } = await activity.runner.run(command, options);
      return { code, notes: loss ? [loss, ...notes] : notes };
    } finally {
      activity.running--;
      this.touch(conversation.folder);
      if (this.#active.get(conversation.folder) === activity) this.#mark(activity);
    }
  }

  /** Gives a notice once, after what a conversation had left has gone. */
  takeLoss(folder: string): string | undefined {
    const activity = this.#active.get(folder);
    const mark = readMark(folder);
    if (mark === activity?.mark || activity?.running) return undefined;
    if (activity) this.inBackground(this.#release(activity, LOST));
    rmSync(markOf(folder), { force: true });
    return mark === undefined ? undefined : LOST;
  }

  async stop(isChosen: (conversation: Conversation) => boolean, reason: string): Promise<void> {
    await Promise.all([...this.#active.values()].filter(isChosen).map(({ runner }) => runner.stop(reason)));
  }

  /** Also empties their /tmp. */
  async release(isChosen: (conversation: Conversation) => boolean, reason: string): Promise<void> {
    await Promise.all([...this.#active.values()].filter(isChosen).map((each) => this.#release(each, reason)));
  }

  #activate(conversation: Conversation, runner: Runner): Activity {
    const onIdle = (): void => {
      if (activity.running === 0) this.inBackground(this.#release(activity, "The workspace was idle."));
    };
    const idle = setTimeout(onIdle, Math.min(this.idleTimeout, LONGEST_TIMER_MS)).unref();
    const activity = { ...conversation, runner, running: 0, idle };
    this.#active.set(conversation.folder, activity);
    this.#patrol ??= setInterval(() => this.#releaseDisowned(), PATROL_MS).unref();
    return activity;
  }

  #mark(activity: Activity): void {
    const hasLeftovers = activity.runner.hasLeftovers();
    if (hasLeftovers === (activity.mark !== undefined)) return;
    const mark = hasLeftovers ? newId("sandbox") : undefined;
    try {
      if (mark) writePrivateFile(markOf(activity.folder), mark);
      else rmSync(markOf(activity.folder), { force: true });
      activity.mark = mark;
    } catch {
      // A full disk must not fail a command that has run. The next one tries again.
    }
  }

  #releaseDisowned(): void {
    for (const activity of this.#active.values()) {
      if (activity.mark && activity.running === 0 && !inspect(markOf(activity.folder)))
        this.inBackground(this.#release(activity, LOST));
    }
  }

  #release(activity: Activity, reason: string): Promise<void> {
    this.#active.delete(activity.folder);
    clearTimeout(activity.idle);
    if (this.#active.size === 0) {
      clearInterval(this.#patrol);
      this.#patrol = undefined;
    }
    return activity.runner.close(reason);
  }
}
