// One host in a terminal, with the output that a page needs in order to draw it again.
import { stopGroup } from "../../system/children.ts";
import type { HostSession, HostSessionFrame, TerminalSize } from "../../wire/dev/sessions.ts";
import { ReplayBuffer } from "../../wire/replay.ts";
import { DevError } from "../error.ts";
import { newPulse } from "../history.ts";
import type { OpenTerminal, Terminal, TerminalOptions } from "./pty.ts";

const SCROLLBACK_BYTES = 256 * 1024;
/** Output is evicted a piece at a time, so that one large read cannot take the scrollback past its limit. */
const PIECE_BYTES = 4096;

type Start = Omit<HostSession, "state" | "startedAt" | "pid">;

export class TerminalSession {
  view: HostSession;
  /** Settles once `view` is final. */
  readonly ended: Promise<void>;
  readonly #terminal: Terminal;
  readonly #pulse = newPulse();
  readonly #output = new ReplayBuffer<Uint8Array>({
    maxCount: 32_768,
    maxBytes: SCROLLBACK_BYTES,
    sizeOf: (bytes) => bytes.length,
  });
  #stopping?: Promise<void>;

  constructor(start: Start, program: Pick<TerminalOptions, "command" | "cwd" | "env">, open: OpenTerminal) {
    const { cols, rows } = start;
    this.#terminal = open({ ...program, cols, rows, onOutput: (bytes) => this.#keep(bytes) });
    this.view = { ...start, state: "running", startedAt: Date.now(), pid: this.#terminal.pid };
    this.ended = this.#terminal.exited.then((exit) => {
      this.update({ ...exit, state: this.#stopping ? "terminated" : "exited", endedAt: Date.now() });
    });
  }

  get isLive(): boolean {
    return this.view.state === "running";
  }

  update(change: Partial<HostSession>): void {
    this.view = { ...this.view, ...change };
    this.#pulse.push();
  }

  write(text: string): void {
    this.#live().write(text);
  }

  resize(size: TerminalSize): void {
    this.#live().resize(size);
    this.update(size);
  }

  async terminate(): Promise<void> {
    if (this.isLive) this.#stopping ??= stopGroup(this.#terminal.pid, this.ended);
    await this.#stopping;
  }

  /** The state, the scrollback, then what follows. A reader that falls behind the scrollback skips ahead. */
  async *follow(signal: AbortSignal): AsyncGenerator<HostSessionFrame[]> {
    let shown: HostSession | undefined;
    let cursor = 0;
    const news = (): HostSessionFrame[] => {
      const session = this.view;
      const replay = this.#output.read(cursor);
      const frames: HostSessionFrame[] = [];
      if (session !== shown) frames.push({ event: "state", data: { session } });
      if (replay.items.length > 0 || !shown) {
        frames.push({ event: "output", data: { data: Buffer.concat(replay.items).toString("base64") } });
      }
      if (!this.isLive) frames.push({ event: "end", data: { session } });
      shown = session;
      cursor = replay.cursor;
      return frames;
    };
    for await (const _ of this.#pulse.follow(-1, signal)) {
      yield news();
      if (shown?.state !== "running") return;
    }
  }

  #live(): Terminal {
    if (this.isLive) return this.#terminal;
    throw new DevError(
      "sessionState",
      `The session has ${this.view.state === "exited" ? "exited" : "been terminated"}.`,
    );
  }

  #keep(bytes: Uint8Array): void {
    // Copies, because a view would keep the whole of the reader's buffer alive.
    for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
      this.#output.push(new Uint8Array(bytes.subarray(start, start + PIECE_BYTES)));
    }
    this.#pulse.push();
  }
}
