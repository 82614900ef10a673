// One host in a terminal, with the output that a page needs in order to draw it again.
import { MIB } from "../../bundle/limits.ts";
import { stopGroup } from "../../system/children.ts";
import type { HostSession, HostSessionFrame, TerminalSize } from "../../wire/dev/sessions.ts";
import type { TraceEntry } from "../../wire/dev/trace.ts";
import { ReplayBuffer } from "../../wire/replay.ts";
import { DevError } from "../error.ts";
import { jsonHistory, newPulse } from "../history.ts";
import type { OpenTerminal, Terminal, TerminalOptions } from "./pty.ts";
import type { Screen } from "./screen.ts";

const REPLAY_BYTES = 256 * 1024;
const RESET = Buffer.from("\x1bc");
/** Output is evicted a piece at a time, so that one large read cannot take the backlog past its limit. */
const PIECE_BYTES = 4096;

type Start = Omit<HostSession, "state" | "startedAt" | "pid">;

export class TerminalSession {
  view: HostSession;
  /** Settles once `view` is final. */
  readonly ended: Promise<void>;
  /** Its own entries of the trace, which nothing else can push out. */
  readonly activity = jsonHistory<TraceEntry>(512, MIB / 4);
  readonly #terminal: Terminal;
  readonly #pulse = newPulse();
  readonly #output = new ReplayBuffer<Uint8Array>({
    maxCount: 32_768,
    maxBytes: REPLAY_BYTES,
    sizeOf: (bytes) => bytes.length,
  });
  #stopping?: Promise<void>;

  constructor(
    start: Start,
    program: Pick<TerminalOptions, "command" | "cwd" | "env">,
    open: OpenTerminal,
    private readonly screen: Screen,
  ) {
    const { cols, rows } = start;
    this.#terminal = open({ ...program, cols, rows, onOutput: (bytes) => this.#keep(bytes) });
    screen.onAnswer((text) => this.isLive && this.#terminal.write(text));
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

  /** A hook's inner phases and what servers print are for the trace page. */
  note(entry: TraceEntry): void {
    if (entry.source === "session" || (entry.status && entry.source !== "kernel")) this.activity.push(entry);
  }

  write(text: string): void {
    this.#live().write(text);
  }

  resize(size: TerminalSize): void {
    this.#live().resize(size);
    this.screen.resize(size);
    this.update(size);
  }

  async terminate(): Promise<void> {
    if (this.isLive) this.#stopping ??= stopGroup(this.#terminal.pid, this.ended);
    await this.#stopping;
  }

  /** The state, the screen, then what follows. A reader that falls too far behind gets the screen anew. */
  async *follow(signal: AbortSignal): AsyncGenerator<HostSessionFrame[]> {
    let shown: HostSession | undefined;
    let cursor = 0;
    for await (const _ of this.#pulse.follow(-1, signal)) {
      const session = this.view;
      const replay = this.#output.read(cursor);
      let pieces = replay.items;
      if (!shown || replay.gap)
        pieces = [...(shown ? [RESET] : []), await this.screen.draw(REPLAY_BYTES - RESET.length)];
      const frames: HostSessionFrame[] = [];
      if (session !== shown) frames.push({ event: "state", data: { session } });
      if (pieces.length > 0)
        frames.push({ event: "output", data: { data: Buffer.concat(pieces).toString("base64") } });
      shown = session;
      cursor = replay.cursor;
      if (session.state !== "running") return yield [...frames, { event: "end", data: { session } }];
      yield frames;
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
      const piece = new Uint8Array(bytes.subarray(start, start + PIECE_BYTES));
      this.#output.push(piece);
      this.screen.write(piece);
    }
    this.#pulse.push();
  }
}
