// One reply, shown while it is written: it is posted at its first words, and then edited.
import { within } from "../../system/waiting.ts";
import { piecesOf } from "./pieces.ts";
import type { Platform, Thread } from "./platform.ts";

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

  constructor(
    private readonly platform: Platform,
    private readonly thread: Thread,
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
    await this.platform.post(this.thread, `The whole answer is in ${WHOLE_NAME}.`);
    await this.platform.upload(this.thread, WHOLE_NAME, new Blob([text]));
  }

  async #stream(): Promise<void> {
    const { platform } = this;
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
    const { platform, thread } = this;
    const pieces = [...piecesOf(text, platform.sizeOf).take(MAX_MESSAGES + 1)];
    for (const [at, piece] of pieces.slice(0, MAX_MESSAGES).entries()) {
      const old = this.#shown[at];
      if (old && old.piece !== piece) await platform.edit(thread, old.id, piece);
      this.#shown[at] = { id: old?.id ?? (await platform.post(thread, piece)), piece };
    }
    for (const { id } of this.#shown.splice(pieces.length)) await platform.remove(thread, id);
    return pieces.length <= MAX_MESSAGES;
  }
}
