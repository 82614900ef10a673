// The messages that have been acknowledged and not yet answered, so that another process can go on with them.
// An entry holds only ids: the words stay with the platform until a session has them.
import type { Owner } from "../../sandbox/types.ts";
import { ABSENT, type Store } from "../../store/types.ts";
import type { ValueKey } from "../../store/values.ts";
import { newId } from "../../system/ids.ts";
import { KEPT_MS } from "../pruning.ts";
import type { Address } from "./platform.ts";

/** Longer than a platform goes on repeating an event. */
const KNOWN_MS = 48 * 60 * 60_000;

/** The turn that a message starts or joins. */
export interface Progress {
  owner: Owner;
  /** Its events are those after this number in the session's log. */
  startsAfter: number;
  /** The thread has been shown those up to this one. */
  shown: number;
  /** How many of its replies had been finished by then. */
  replies: number;
  /** The open question that the message is given to. */
  answers?: string;
  /** The message tells the turn to stop. */
  stops?: boolean;
}

interface Note extends Address {
  /** How often it has been taken up again. */
  retries: number;
  hold?: { process: string; id: string };
  turn?: Progress;
}

/** A message that this process holds, until `close` or `release`. */
export interface Entry extends Omit<Note, "hold"> {
  /** False if another process has taken the message over. From then on, these three do nothing. */
  advance(turn: Progress): Promise<boolean>;
  close(): Promise<void>;
  release(): Promise<void>;
}

/** The ids of this process's holds. A reload makes a new inbox while the old one's turns go on. */
const held = new Set<string>();

export class Inbox {
  readonly #open: Omit<ValueKey, "name">;
  readonly #known: Omit<ValueKey, "name">;

  constructor(
    private readonly store: Pick<Store, "values" | "presence">,
    bundle: string,
    channel: string,
  ) {
    this.#open = { bundle, user: "", kind: `inbox:${channel}` };
    this.#known = { bundle, user: "", kind: `channel:${channel}` };
  }

  /** True for only one caller, over all replicas. */
  async isFirst(name: string): Promise<boolean> {
    const options = { revision: ABSENT, expiresAt: Date.now() + KNOWN_MS };
    return (await this.store.values.set({ ...this.#known, name }, true, options)) !== undefined;
  }

  /** Durable once it resolves. Gives nothing for a message that has come before. */
  add({ id, thread, sender }: Address): Promise<Entry | undefined> {
    return this.#take({ id, thread, sender, retries: 0 }, ABSENT);
  }

  /** Takes those that no live process holds, in the order of their ids. */
  async *takeAbandoned(): AsyncGenerator<Entry> {
    const { values } = this.store;
    for (const key of await values.list(this.#open)) {
      const found = await values.get<Note>(key);
      if (!found || (await this.#isHeld(found.value))) continue;
      const entry = await this.#take({ ...found.value, retries: found.value.retries + 1 }, found.revision);
      if (entry) yield entry;
    }
  }

  async #isHeld({ hold }: Note): Promise<boolean> {
    const { presence } = this.store;
    if (!hold) return false;
    return hold.process === presence.self ? held.has(hold.id) : presence.isAlive(hold.process);
  }

  async #take(note: Note, found: number): Promise<Entry | undefined> {
    const { values, presence } = this.store;
    const key = { ...this.#open, name: note.id };
    await presence.announce();
    const hold = { process: presence.self, id: newId("hold") };
    const letGo = (): void => void held.delete(hold.id);
    let revision: number | undefined = found;

    async function save(changes: Partial<Note>): Promise<boolean> {
      if (revision === undefined) return false;
      const options = { revision, expiresAt: Date.now() + KEPT_MS };
      revision = await values.set(key, { ...note, turn: entry.turn, hold, ...changes }, options);
      return revision !== undefined;
    }

    const entry: Entry = {
      ...note,
      advance(turn) {
        entry.turn = turn;
        return save({});
      },
      close: async () => {
        using _held = { [Symbol.dispose]: letGo };
        if (revision === undefined) return;
        // It is known before its entry goes, so a repeat always meets one of the two.
        await this.isFirst(note.id);
        await values.delete(key);
      },
      release: async () => void (await save({ hold: undefined }).finally(letGo)),
    };
    using attempt = new DisposableStack();
    held.add(hold.id);
    attempt.defer(letGo);
    if (!(await save({}))) return undefined;
    if (await values.get({ ...this.#known, name: note.id })) return void (await values.delete(key));
    attempt.move();
    return entry;
  }
}
