// Yes, no or always. An answer is a word and Enter, typed after the keyboard has been quiet with the question on
// the screen. Any other input was meant for the next message, and goes there.
import { CURSOR_MARKER, decodePrintableKey, matchesKey } from "@earendil-works/pi-tui";
import type { Answer } from "../../wire/events.ts";
import { paint } from "./lines.ts";

const QUIET_MS = 500;

/** An Enter that comes sooner after a key is part of a paste that the terminal did not mark as one. */
const HUMAN_MS = 15;

const ANSWERS: Record<string, Answer> = { yes: true, no: false, always: "always" };

export interface ChoiceOptions {
  offersAlways: boolean;
  answer(answer: Answer): void;
  /** Takes the input that is no answer. */
  pass(data: string): void;
  redraw(): void;
}

export class Choice {
  readonly #words: string[];
  #typed = "";
  #isArmed = false;
  #timer?: Timer;
  #lastKeyAt = 0;

  constructor(private readonly options: ChoiceOptions) {
    this.#words = Object.keys(ANSWERS).filter((word) => options.offersAlways || word !== "always");
  }

  handleInput(data: string): void {
    const isRushed = performance.now() - this.#lastKeyAt < HUMAN_MS;
    this.#lastKeyAt = performance.now();
    const typed = this.#typed + (decodePrintableKey(data) ?? data);
    const word = this.#word(this.#typed);

    if (matchesKey(data, "escape")) this.options.answer(false);
    else if (this.#isArmed && this.#word(typed)) this.#typed = typed;
    else if (this.#typed && matchesKey(data, "backspace")) this.#typed = this.#typed.slice(0, -1);
    else if (!matchesKey(data, "enter")) this.#passOn(data);
    else if (word && !isRushed) this.options.answer(ANSWERS[word] ?? false);
    else if (!this.#isArmed) this.disarm();
  }

  render(): string {
    // The wait starts once this frame is written, which for a long diff takes a while.
    this.#timer ??= setTimeout(() => {
      this.#timer = setTimeout(() => this.#arm(), QUIET_MS);
    });
    if (!this.#isArmed) return paint("dim", `Allow? ${this.#words.join(" / ")}`);
    const words = this.#words.map((word) => paint("cyan", `[${word.charAt(0)}]`) + word.slice(1));
    return `${paint("bold", "Allow?")} ${words.join(" / ")}, then Enter: ${this.#typed}${CURSOR_MARKER}`;
  }

  /** Starts the wait for a quiet keyboard again. */
  disarm(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#isArmed = false;
    this.#typed = "";
  }

  #word(start: string): string | undefined {
    return start ? this.#words.find((word) => word.startsWith(start.toLowerCase())) : undefined;
  }

  #passOn(data: string): void {
    for (const key of [...this.#typed, data]) this.options.pass(key);
    this.disarm();
  }

  #arm(): void {
    this.#isArmed = true;
    this.options.redraw();
  }
}
