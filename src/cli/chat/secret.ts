// The answer to a question for a secret or a login. What is typed reaches neither the screen nor the editor's history.
import { CURSOR_MARKER, Input, matchesKey } from "@earendil-works/pi-tui";
import type { Answer } from "../../wire/events.ts";
import { openBrowser } from "../browser.ts";
import { paint } from "./lines.ts";

const MAX_DOTS = 12;

export class SecretField {
  readonly #input = new Input();

  constructor(
    private readonly link: string | undefined,
    private readonly answer: (answer: Answer) => void,
  ) {
    this.#input.onSubmit = (text) => {
      if (text.trim()) answer(text);
      else if (link) openBrowser(link);
    };
  }

  handleInput(data: string): void {
    if (matchesKey(data, "escape")) this.answer(false);
    else this.#input.handleInput(data);
  }

  render(): string {
    const hint = this.link
      ? "Enter opens it, Esc declines. Or paste where it led:"
      : "Type or paste it, then Enter. Esc declines:";
    const dots = "•".repeat(Math.min(this.#input.getValue().length, MAX_DOTS));
    return `${paint("dim", hint)} ${dots}${CURSOR_MARKER}`;
  }
}
