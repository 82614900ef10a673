// One session as the page has it: its latest turns, earlier ones on demand, and whatever happens from then on.
import { describeError, isFailure } from "../../wire/failure.ts";
import type { Payloads, ServerFrame } from "../../wire/serving/socket.ts";
import { newId } from "../ui/ids.ts";
import { paced } from "../ui/pacing.ts";
import { type ChatSocket, isLost } from "./socket.ts";
import { applyFrame, EMPTY_TRANSCRIPT, type Transcript } from "./transcript.ts";

const PAGE_OF_TURNS = 20;

export interface Followed {
  transcript: Transcript;
  /** Where the turns that are not loaded yet end, if there are any. */
  before?: number;
  /** Nothing that has happened is missing from its end. */
  isLive?: boolean;
  /** It has been deleted, or is somebody else's. */
  isGone?: boolean;
  error?: string;
}

const NOTHING_FOLLOWED: Followed = { transcript: EMPTY_TRANSCRIPT };

const fold = ({ events }: Payloads["session.events"]): Transcript =>
  events.reduce(applyFrame, EMPTY_TRANSCRIPT);

export class Follower {
  #latest = NOTHING_FOLLOWED;
  #isLoaded = false;
  #isLoadingEarlier = false;
  /** Names the current `session-resume`. Frames count only once it has been answered. */
  #visit?: { id: string; hasResumed?: boolean };
  #repeatsThrough = -1;
  #shown = NOTHING_FOLLOWED;
  #onChange?: () => void;
  readonly #redraw = paced(() => {
    this.#shown = this.#latest;
    this.#onChange?.();
  });

  constructor(
    private readonly socket: ChatSocket,
    private readonly sessionId: string,
  ) {}

  snapshot = (): Followed => this.#shown;

  subscribe = (onChange: () => void): (() => void) => {
    this.#onChange = onChange;
    return () => {
      this.#onChange = undefined;
    };
  };

  /** For each connection. After a dropped one it goes on from the last frame that it saw. */
  follow(): () => void {
    const stop = this.socket.listen((frame) => this.#receive(frame));
    void this.#resume();
    return () => {
      stop();
      this.#visit = undefined;
      this.#update({ isLive: false });
    };
  }

  async loadEarlier(): Promise<void> {
    const { before } = this.#latest;
    if (before === undefined || this.#isLoadingEarlier) return;
    this.#isLoadingEarlier = true;
    try {
      const page = await this.#page(before);
      if (before !== this.#latest.before) return;
      const { transcript } = this.#latest;
      const turns = [...fold(page).turns, ...transcript.turns];
      this.#update({ transcript: { ...transcript, turns }, before: page.before });
    } catch (error) {
      this.#fail(error);
    } finally {
      this.#isLoadingEarlier = false;
    }
  }

  #page(before?: number): Promise<Payloads["session.events"]> {
    return this.socket.request("session-history", {
      sessionId: this.sessionId,
      before,
      limit: PAGE_OF_TURNS,
      events: true,
    });
  }

  async #resume(): Promise<void> {
    const visit = { id: newId("msg") };
    this.#visit = visit;
    try {
      const page = this.#isLoaded ? undefined : await this.#page();
      if (visit !== this.#visit) return;
      if (page) this.#update({ transcript: { ...fold(page), sequence: page.through }, before: page.before });
      this.#isLoaded = true;
      const fields = { sessionId: this.sessionId, after: this.#latest.transcript.sequence, history: false };
      await this.socket.request("session-resume", fields, visit.id);
      this.#update({ isLive: true, error: undefined });
    } catch (error) {
      this.#fail(error);
    }
  }

  #receive(frame: ServerFrame): void {
    const visit = this.#visit;
    if (!visit || !("sequence" in frame) || frame.sessionId !== this.sessionId) return;
    // What comes before the answer belongs to an earlier visit, and is replayed after it.
    visit.hasResumed ||= frame.requestId === visit.id;
    if (!visit.hasResumed) return;
    const { transcript } = this.#latest;
    // The dev server resumes a session unasked to offer its question, and so repeats the running turn.
    if (frame.type === "session.resumed" && frame.requestId !== visit.id) {
      this.#repeatsThrough = Math.max(frame.sequence, transcript.sequence);
    }
    if (frame.sequence <= this.#repeatsThrough && frame.type !== "question") return;
    if (frame.type === "session.deleted") this.#update({ isGone: true });
    else if (
      frame.type === "session.rewound" &&
      !transcript.turns.some((turn) => turn.sequence === frame.payload.before)
    ) {
      // It undoes an earlier rewind, or goes back further than what is loaded.
      this.#isLoaded = false;
      void this.#resume();
    } else this.#update({ transcript: applyFrame(transcript, frame) });
  }

  #fail(error: unknown): void {
    if (isFailure(error, "SESSION_NOT_FOUND")) this.#update({ isGone: true });
    else if (!isLost(error)) this.#update({ error: describeError(error) });
  }

  #update(change: Partial<Followed>): void {
    this.#latest = { ...this.#latest, ...change };
    this.#redraw.request();
  }
}
