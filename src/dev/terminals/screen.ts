// What a host's terminal shows now. It also answers the host's questions about the terminal, once for all pages.
import { SerializeAddon } from "@xterm/addon-serialize";
import { Terminal } from "@xterm/headless";
import type { TerminalSize } from "../../wire/dev/sessions.ts";

/** The most lines of scrollback that a drawing is tried with, until one fits. */
const SCROLLBACKS = [5000, 1000, 100, 0];

/** The addon leaves these out: whether the cursor shows, and how the mouse and its wheel are reported. */
const MODES = [25, 1006, 1016];

/** The pages' foreground and background, by the number that asks for each. */
const COLOURS = { 10: "dfdf/e3e3/eaea", 11: "0c0c/0e0e/1212" };

/** In Latin-1: the start of an escape sequence or of a character, whose rest is yet to come. */
const UNFINISHED =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
  /(\x1b(\[[0-?]*[ -/]*|\][^\x07\x1b]*)?|[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})$/;

export class Screen {
  readonly #terminal: Terminal;
  readonly #serializer = new SerializeAddon();
  readonly #modes = new Map<number, string>();
  #margins = "";
  #last: Uint8Array = new Uint8Array();

  constructor({ cols, rows }: TerminalSize) {
    const terminal = new Terminal({
      cols,
      rows,
      scrollback: SCROLLBACKS[0],
      allowProposedApi: true,
      logLevel: "off",
    });
    this.#terminal = terminal;
    terminal.loadAddon(this.#serializer);
    const { parser } = terminal;
    // Each returns false, so that the terminal acts on the sequence too.
    for (const final of ["h", "l"]) {
      parser.registerCsiHandler({ prefix: "?", final }, (modes) => {
        for (const mode of MODES) if (modes.includes(mode)) this.#modes.set(mode, `\x1b[?${mode}${final}`);
        return false;
      });
    }
    parser.registerCsiHandler({ final: "r" }, (lines) => {
      this.#margins = lines.length > 1 ? `\x1b7\x1b[${lines.join(";")}r\x1b8` : "";
      return false;
    });
    parser.registerEscHandler({ final: "c" }, () => {
      this.#modes.clear();
      this.#margins = "";
      return false;
    });
    for (const [code, colour] of Object.entries(COLOURS)) {
      parser.registerOscHandler(Number(code), (text) => {
        if (text === "?") terminal.input(`\x1b]${code};rgb:${colour}\x1b\\`, false);
        return false;
      });
    }
    terminal.onResize(() => {
      this.#margins = "";
    });
  }

  onAnswer(listener: (text: string) => void): void {
    this.#terminal.onData(listener);
  }

  write(bytes: Uint8Array): void {
    this.#last = bytes;
    this.#terminal.write(bytes);
  }

  resize({ cols, rows }: TerminalSize): void {
    this.#terminal.write("", () => this.#terminal.resize(cols, rows));
  }

  /** Output that brings an empty terminal of this size to where all that has been written so far leaves this one. */
  async draw(maxBytes: number): Promise<Buffer> {
    const [unfinished = ""] = UNFINISHED.exec(Buffer.from(this.#last).toString("latin1")) ?? [];
    const drawWith = (scrollback: number): Buffer => {
      const state = [this.#serializer.serialize({ scrollback }), this.#margins, ...this.#modes.values()];
      return Buffer.concat([Buffer.from(state.join("")), Buffer.from(unfinished, "latin1")]);
    };
    return new Promise((resolve) =>
      this.#terminal.write("", () => {
        const drawings = SCROLLBACKS.values().map(drawWith);
        resolve(drawings.find(({ length }) => length <= maxBytes) ?? drawWith(0).subarray(-maxBytes));
      }),
    );
  }
}
