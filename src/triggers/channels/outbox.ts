// Posts each part of one answer once. A process can die between a post and its note of it, so every post carries a
// key, and whoever takes the answer over looks in the thread for what is there already.
import type { Card, CloseCard, Platform, Posted, Thread } from "./platform.ts";

export interface OutboxOptions {
  /** The id of the message or report that is answered. */
  id: string;
  /** Whether an earlier attempt may have posted some of it. */
  isRetry: boolean;
  warn(error: unknown): void;
}

export class Outbox {
  #earlier?: Promise<Posted[]>;

  constructor(
    readonly platform: Platform,
    readonly thread: Thread,
    private readonly options: OutboxOptions,
  ) {}

  /** Gives the message's id. `part` must be the same in every attempt. */
  async post(part: string, markdown: string): Promise<string> {
    const id = await this.find(part);
    if (!id) return this.platform.post(this.thread, this.#keyOf(part), markdown);
    await this.platform.edit(this.thread, id, markdown);
    return id;
  }

  async ask(part: string, card: Card): Promise<CloseCard> {
    return this.platform.ask(this.thread, this.#keyOf(part), card, await this.find(part));
  }

  /** A file has no key, so it is known by its name and size among those after the last part that has one. */
  async upload(name: string, bytes: Blob): Promise<void> {
    const earlier = await this.#lookUp();
    const last = earlier.findLastIndex(({ key }) => key?.split(" ")[0] === this.options.id);
    const at = earlier.findIndex(
      ({ file }, index) => last >= 0 && index > last && file?.name === name && file.size === bytes.size,
    );
    if (at >= 0) earlier.splice(at, 1);
    else await this.platform.upload(this.thread, name, bytes);
  }

  /** The id of the message that an earlier attempt posted for this part. */
  async find(part: string): Promise<string | undefined> {
    return (await this.#lookUp()).find(({ key }) => key === this.#keyOf(part))?.id;
  }

  #keyOf(part: string): string {
    return `${this.options.id} ${part}`;
  }

  /** If the thread cannot be read, a message twice is better than none. */
  async #lookUp(): Promise<Posted[]> {
    if (!this.options.isRetry) return [];
    this.#earlier ??= this.platform.posted(this.thread).catch((error) => {
      this.options.warn(error);
      return [];
    });
    return this.#earlier;
  }
}
