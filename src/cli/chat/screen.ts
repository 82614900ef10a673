// The terminal: the transcript, which only grows, above a live part that always fits in the window.
// A change to a row that has scrolled away would make the whole screen be drawn again.

import {
  CURSOR_MARKER,
  isKeyRelease,
  matchesKey,
  type SelectItem,
  SelectList,
  TuiMainScreen,
} from "@earendil-works/pi-tui";
import type { Answer, Question } from "../../wire/events.ts";
import { describeQuestion } from "./approval.ts";
import { Choice } from "./choice.ts";
import { LIST_THEME, PromptEditor } from "./editor.ts";
import { fit, oneLine, paint, paragraph } from "./lines.ts";
import { ScrollbackTerminal } from "./scrollback.ts";
import { SecretField } from "./secret.ts";
import { suspend } from "./suspend.ts";
import { View } from "./view.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;
const PICKER_ROWS = 10;
const CAN_SUSPEND = process.platform !== "win32";

export interface Controls {
  submit(text: string): void;
  /** False if nothing was running. */
  interrupt(): boolean;
  exit(): void;
  /** The terminal is gone. */
  hangUp(): void;
  /** What was typed and has not been sent yet. */
  queued(): string[];
  footer(): string;
}

interface Asking {
  /** Takes the keys in place of the editor. */
  choice?: Choice | SecretField;
  answer(answer: Answer): void;
  /** What was being typed when a question took the editor. */
  draft: string;
  height(width: number): number;
}

export class Screen {
  readonly view = new View();
  readonly editor: PromptEditor;
  readonly #tui: TuiMainScreen = new TuiMainScreen(
    new ScrollbackTerminal(() => this.#tui.captureRenderState()),
    true,
  );
  #asking?: Asking;
  #picker?: SelectList;
  #work?: { startedAt: number; ticker: Timer };
  #isExitOffered = false;
  #isAway = false;

  constructor(private readonly controls: Controls) {
    this.editor = new PromptEditor(this.#tui, (text) => {
      if (this.#asking) this.#asking.answer(text);
      else if (text) controls.submit(text);
    });
    this.#tui.addChild(this.view.transcript);
    this.#tui.addChild({ render: (width) => this.#live(width), invalidate() {} });
    this.#tui.setFocus(this.editor);
    this.#tui.addInputListener((data) => {
      const consume = isKeyRelease(data) || this.#handleKey(data);
      this.redraw();
      return { consume };
    });
  }

  open(): void {
    for (const stream of [process.stdin, process.stdout]) stream.on("error", this.controls.hangUp);
    process.stdin.on("end", this.controls.hangUp);
    if (CAN_SUSPEND) this.#tui.setSuspendSignalHandler(() => void this.#suspend());
    this.#tui.start();
  }

  async close(): Promise<void> {
    this.setActivity(undefined);
    await this.#stepAside();
    this.#tui.stop({ preserveScreen: true });
  }

  redraw(): void {
    this.#tui.requestRender();
  }

  setActivity(activity: string | undefined): void {
    this.view.activity = activity;
    clearInterval(this.#work?.ticker);
    this.#work = activity
      ? { startedAt: Date.now(), ticker: setInterval(() => this.redraw(), FRAME_MS) }
      : undefined;
    this.redraw();
  }

  ask(question: Question, reply: (answer: Answer) => void): void {
    this.closeQuestion();
    const block = describeQuestion(question);
    this.view.transcript.section(block);
    const answer = (given: Answer): void => {
      this.closeQuestion();
      const yesOrNo = given ? "yes" : "no";
      const word = typeof given === "string" ? given : yesOrNo;
      const shown = question.secret && given ? "(hidden)" : word;
      this.view.transcript.add(paragraph(shown, undefined, paint("cyan", "  › ")));
      reply(given);
    };
    const heights = new Map<number, number>();
    const height = (width: number): number => heights.getOrInsertComputed(width, () => block(width).length);

    if (question.questionType === "input" && !question.secret) {
      this.#asking = { answer, height, draft: this.editor.draft };
      this.editor.setText("");
      return;
    }
    const choice = question.secret
      ? new SecretField(question.link, answer)
      : new Choice({
          offersAlways: Boolean(question.approval?.rules.length),
          answer,
          pass: (data) => this.editor.handleInput(data),
          redraw: () => this.redraw(),
        });
    this.#asking = { answer, height, draft: "", choice };
    this.editor.focused = false;
    this.editor.disableSubmit = true;
  }

  /** Gives the chosen item's value, or undefined if the user backs out. */
  async pick(items: SelectItem[]): Promise<string | undefined> {
    const { promise, resolve } = Promise.withResolvers<string | undefined>();
    const layout = {
      minPrimaryColumnWidth: 20,
      maxPrimaryColumnWidth: Math.max(20, this.#tui.terminal.columns - 24),
    };
    this.#picker = new SelectList(items, PICKER_ROWS, LIST_THEME, layout);
    this.#picker.onSelect = ({ value }) => resolve(value);
    this.#picker.onCancel = () => resolve(undefined);
    this.redraw();
    return promise.finally(() => {
      this.#picker = undefined;
    });
  }

  closeQuestion(): void {
    this.#picker?.onCancel?.();
    if (this.#asking?.draft) this.editor.restore(this.#asking.draft);
    this.#asking = undefined;
    this.editor.focused = true;
    this.editor.disableSubmit = false;
  }

  /** Leaves only the transcript, for the shell to go on below. */
  async #stepAside(): Promise<void> {
    this.#isAway = true;
    // A key's release, or the terminal's answer to a query, would otherwise reach the shell.
    await this.#tui.terminal.drainInput(300, 30);
    this.#tui.renderNow();
  }

  async #suspend(): Promise<void> {
    if (this.#isAway) return;
    await this.#stepAside();
    suspend(this.#tui);
    this.#isAway = false;
    if (this.#asking?.choice instanceof Choice) this.#asking.choice.disarm();
  }

  /** False leaves the key to the editor. */
  #handleKey(data: string): boolean {
    const wasExitOffered = this.#isExitOffered;
    this.#isExitOffered = false;
    if (CAN_SUSPEND && matchesKey(data, "ctrl+z")) {
      void this.#suspend();
      return true;
    }
    if (matchesKey(data, "ctrl+c")) {
      if (this.controls.interrupt()) return true;
      if (this.editor.getText()) this.editor.setText("");
      else if (wasExitOffered) this.controls.exit();
      else this.#isExitOffered = true;
      return true;
    }
    if (matchesKey(data, "ctrl+d") && !this.editor.getText()) {
      this.controls.exit();
      return true;
    }
    const modal = this.#asking?.choice ?? this.#picker;
    if (modal) {
      modal.handleInput(data);
      return true;
    }
    return matchesKey(data, "escape") && !this.editor.isShowingAutocomplete() && this.controls.interrupt();
  }

  #live(width: number): string[] {
    if (this.#isAway) return ["", CURSOR_MARKER];
    if (this.#picker)
      return [
        "",
        ...this.#picker.render(width),
        "",
        paint("dim", "  Up and Down choose, Enter takes, Esc cancels"),
      ];
    const { rows } = this.#tui.terminal;
    const spinner = paint("cyan", SPINNER.charAt(Math.floor(Date.now() / FRAME_MS) % SPINNER.length));
    const footer = this.#isExitOffered ? "Press Ctrl-C again to exit" : this.controls.footer();
    const choice = this.#asking?.choice;
    const editor = choice && !this.editor.getText() ? [""] : this.editor.render(width);
    const queued = [...this.view.steers.values(), ...this.controls.queued()].map((text) =>
      paint("dim", `  queued: ${oneLine(text)}`),
    );
    const status = choice ? [choice.render()] : this.#status(spinner);
    const controls = ["", ...status, ...queued.slice(-3), ...editor, paint("dim", `  ${footer}`)];

    const room = Math.max(1, rows - controls.length - 1);
    const above = this.#asking
      ? this.#overflow(this.#asking.height(width), room)
      : this.view.pending(width, spinner);
    return [...above.slice(-room), ...controls].map((row) => fit(row, width));
  }

  #overflow(height: number, room: number): string[] {
    return height > room
      ? [paint("yellow", `  ↑ This is ${height} rows long. Scroll up to read all of it.`)]
      : [];
  }

  #status(spinner: string): string[] {
    if (this.#asking) return [paint("dim", "Type your answer, then Enter")];
    if (!this.#work) return [];
    const seconds = Math.floor((Date.now() - this.#work.startedAt) / 1000);
    return [`${spinner} ${this.view.activity} ${paint("dim", `· ${seconds}s · Ctrl-C stops`)}`];
  }
}
