import { Editor, type TUI } from "@earendil-works/pi-tui";
import { printable } from "../../wire/text.ts";
import { paint } from "./lines.ts";

/** The editor would turn a tab into spaces, which breaks a pasted Makefile. */
const TAB = "␉";

const dim = (text: string): string => paint("dim", text);
const cyan = (text: string): string => paint("cyan", text);
const toDraft = (text: string): string => printable(text).replaceAll("\t", TAB);
const fromDraft = (draft: string): string => draft.replaceAll(TAB, "\t");

export const LIST_THEME = {
  selectedPrefix: cyan,
  selectedText: cyan,
  description: dim,
  scrollInfo: dim,
  noMatch: dim,
};

/** Where the next message is written. */
export class PromptEditor extends Editor {
  constructor(tui: TUI, submit: (text: string) => void) {
    super(tui, { borderColor: dim, selectList: LIST_THEME }, { paddingX: 2, autocompleteMaxVisible: 7 });
    this.onSubmit = (text) => submit(fromDraft(text));
  }

  get draft(): string {
    return fromDraft(this.getExpandedText());
  }

  /** Puts text back before whatever has been typed since. */
  restore(text: string): void {
    this.setText(toDraft([text, this.draft].filter(Boolean).join("\n")));
  }

  override addToHistory(text: string): void {
    super.addToHistory(toDraft(text));
  }

  /** The editor drops the other control characters of a paste itself. */
  override handleInput(data: string): void {
    const isPaste = data.startsWith("\u001b[200~");
    super.handleInput(isPaste ? data.replaceAll("\t", TAB).replace(/[\u007f-\u009f]/g, "") : data);
  }

  override render(width: number): string[] {
    return super.render(width).map((row, at) => (at === 1 ? row.replace(/^ {2}/, cyan("› ")) : row));
  }
}
