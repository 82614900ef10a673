// The words of a reply, with the thinking kept apart even when a server leaves it in the text.
import type { Deltas } from "../format.ts";

const OPEN = "<think>";
const CLOSE = "</think>";
/** A model can get stuck writing white space, which must not be held back for ever. */
const MAX_INDENT = 256;

/** Where the end of `text` could be the start of a closing tag, or else its length. */
function partialTagAt(text: string): number {
  const at = text.lastIndexOf("<");
  return at >= 0 && CLOSE.startsWith(text.slice(at)) ? at : text.length;
}

/** Only a tag that opens the reply counts, so that an answer can still speak of one. */
export class Prose {
  text = "";
  /** What the server itself sent as reasoning. */
  reasoning = "";
  /** What stood between the tags. */
  tagged = "";
  #state: "start" | "thinking" | "after" | "answer" = "start";
  /** Text that may turn out to be part of a tag. */
  #held = "";

  constructor(private readonly deltas: Deltas) {}

  think(words: string): void {
    this.reasoning += words;
    this.deltas.reasoning += words;
  }

  say(words: string): void {
    if (this.#state === "answer") this.#answer(words);
    else this.#sort(this.#held + words);
  }

  /** Lets go of what was held back. `opensItself` is for a model whose prompt holds the opening tag. */
  end(opensItself?: boolean): void {
    if (this.#state === "thinking") this.#tag(this.#held);
    else this.#answer(this.#held);
    this.#held = "";
    const close = opensItself && !this.reasoning && !this.tagged ? this.text.indexOf(CLOSE) : -1;
    if (close < 0) return;
    this.tagged = this.text.slice(0, close);
    this.text = this.text.slice(close + CLOSE.length).trimStart();
  }

  #sort(words: string): void {
    let rest = words;
    this.#held = "";
    if (this.#state === "start") {
      const start = rest.trimStart();
      if (rest.length - start.length > MAX_INDENT) this.#state = "answer";
      else if (start.startsWith(OPEN)) {
        this.#state = "thinking";
        rest = start.slice(OPEN.length);
      } else if (OPEN.startsWith(start)) this.#held = rest;
      else this.#state = "answer";
    }
    if (this.#state === "thinking") {
      const close = rest.indexOf(CLOSE);
      const end = close < 0 ? partialTagAt(rest) : close;
      this.#tag(rest.slice(0, end));
      if (close < 0) this.#held = rest.slice(end);
      else this.#state = "after";
      rest = rest.slice(end + CLOSE.length);
    }
    if (this.#state === "after") {
      rest = rest.trimStart();
      if (rest) this.#state = "answer";
    }
    if (this.#state === "answer") this.#answer(rest);
  }

  #tag(words: string): void {
    this.tagged += words;
    this.deltas.reasoning += words;
  }

  #answer(words: string): void {
    this.text += words;
    this.deltas.text += words;
  }
}
