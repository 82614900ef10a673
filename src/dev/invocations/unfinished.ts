// What a run has said since its last document, kept in case it never gives a result.
import type { DocumentNode } from "../../wire/dev/document.ts";
import { START_GONE } from "../../wire/dev/document.ts";

const MAX_LENGTH = 256 * 1024;

export class Unfinished {
  #text = "";
  #length = 0;

  add(text: string): void {
    this.#length += text.length;
    this.#text += text;
    if (this.#text.length > 2 * MAX_LENGTH) this.#text = this.#text.slice(-MAX_LENGTH);
  }

  nodes(): DocumentNode[] {
    const kept = this.#text.slice(-MAX_LENGTH).toWellFormed();
    const note: DocumentNode[] = kept.length < this.#length ? [START_GONE] : [];
    return kept ? [...note, { kind: "text", text: kept }] : [];
  }
}
