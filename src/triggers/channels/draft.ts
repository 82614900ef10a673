// One reply, shown while it is written: it is posted at its first words, and then edited.
import { within } from "../../system/waiting.ts";
import type { Outbox } from "./outbox.ts";
import { piecesOf } from "./pieces.ts";
import type { Platform } from "./platform.ts";

const MAX_MESSAGES = 8;
const WHOLE_NAME = "answer.md";

/** When the next edit may be made. The platform counts all threads together. */
const nextEdits = new WeakMap<Platform, number>();

export class Draft {
  #text = "";
  readonly #shown: { id: string; piece: string }[] = [];
  #streaming?: Promise<void>;
  #isFinished = false;
  #wake?: (value: unknown) => void;

  /** `part` tells it from the other texts of the same answer. */
  constructor(
    private readonly outbox: Outbox,
    private readonly part: string,
  ) {}

  add(token: string): void {
    this.#text += token;
    // After a failure it stays set, so nothing more is tried until `finish`, which reports what fails.
    this.#streaming ??= this.#stream().catch(() => {});
  }

  /** What is shown stays until there are new words. */
  restart(): void {
    this.#text = "";
  }

  async finish(text = this.#text): Promise<void> {
    this.#isFinished = true;
    this.#wake?.(true);
    await this.#streaming;
    if (await this.#show(text)) return;
    await this.outbox.post(`${this.part} whole`, `The whole answer is in ${WHOLE_NAME}.`);
    await this.outbox.upload(WHOLE_NAME, new Blob([text]));
  }

  async #stream(): Promise<void> {
    const { platform } = this.outbox;
    const pause = (): number => Math.max(0, (nextEdits.get(platform) ?? 0) - Date.now());
    for (let shown: string | undefined; shown !== this.#text; ) {
      await within(pause(), new Promise((resolve) => (this.#wake = resolve)));
      if (this.#isFinished) return;
      // Another thread was quicker.
      if (pause() > 0) continue;
      nextEdits.set(platform, Date.now() + platform.editIntervalMs);
      shown = this.#text;
      if (shown.trim()) await this.#show(shown);
      if (this.#isFinished) return;
    }
    this.#streaming = undefined;
  }

  /** False if the text is too long to be shown whole. */
  async #show(text: string): Promise<boolean> {
    const { platform, thread } = this.outbox;
    const pieces = [...piecesOf(text, platform.sizeOf).take(MAX_MESSAGES + 1)];
    for (const [at, piece] of pieces.slice(0, MAX_MESSAGES).entries()) {
      const old = this.#shown[at];
      if (old && old.piece !== piece) await platform.edit(thread, old.id, piece);
      this.#shown[at] = { id: old?.id ?? (await this.outbox.post(`${this.part} ${at}`, piece)), piece };
    }
    for (const { id } of this.#shown.splice(pieces.length)) await platform.remove(thread, id);
    return pieces.length <= MAX_MESSAGES;
  }
}

export const say = (outbox: Outbox, part: string, text: string): Promise<void> =>
  new Draft(outbox, part).finish(text);
