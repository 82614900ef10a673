// The session that the chat is in: runs its turns, and puts their events on the screen.
import type { Owner } from "../../sandbox/types.ts";
import type { RunningTurn, Sessions } from "../../sessions/sessions.ts";
import type { TurnRequest } from "../../sessions/turn/setup.ts";
import { OPERATOR, type SessionStore } from "../../store/types.ts";
import { newId } from "../../system/ids.ts";
import { nextTask, unlessAborted, whenAborted } from "../../system/waiting.ts";
import { isTurnEnd, type SessionEvent, type TurnEnd } from "../../wire/events.ts";
import { describeError } from "../../wire/failure.ts";
import { log } from "../output.ts";
import { readPast } from "./past.ts";
import type { Screen } from "./screen.ts";

/** A session is stored with its first message, so that opening the chat leaves nothing behind. */
export const UNSAVED: Owner = { user: OPERATOR, sessionId: "unsaved" };

export type StartTurn = (request: TurnRequest) => Promise<RunningTurn>;

export const report = (error: unknown): void => log("error", describeError(error));

export class ChatSession {
  owner = UNSAVED;

  constructor(
    private readonly sessions: Sessions,
    private readonly log: SessionStore,
    private readonly screen: Screen,
  ) {}

  async run(
    start: StartTurn,
    observe: (event: SessionEvent) => void,
    signal?: AbortSignal,
  ): Promise<TurnEnd> {
    if (this.owner === UNSAVED) {
      this.owner = { user: OPERATOR, sessionId: (await this.sessions.create(OPERATOR)).id };
    }
    const turn = await start({ requestId: newId("req"), attended: true, protocol: "terminal" });
    if (signal) whenAborted(signal, () => turn.interrupt());
    for await (const event of turn.subscribe()) {
      observe(event);
      this.#show(event);
    }
    return turn.ended;
  }

  /** Shows the session so far, then follows a turn that was left open, such as one that waits for an approval. */
  async resume(sessionId: string, signal?: AbortSignal): Promise<void> {
    const { sessions } = this;
    const owner = { user: OPERATOR, sessionId };
    const { running, settled, events } = await sessions.subscribe(owner, "prompt");
    using _ = events;
    await this.end();
    this.owner = owner;
    this.screen.view.showHistory(await readPast(this.log, sessionId, settled), sessionId);
    if (!running) return;
    const following = (async () => {
      for await (const event of events) {
        this.#show(event);
        if (isTurnEnd(event)) return;
      }
    })();
    await unlessAborted(following, signal).catch(async () => {
      await sessions.interrupt(owner).catch(report);
      // The turn's last events are shown.
      await nextTask();
    });
  }

  async end(): Promise<void> {
    if (this.owner !== UNSAVED) await this.sessions.end(this.owner).catch(report);
    this.owner = UNSAVED;
    this.screen.view.contextTokens = 0;
  }

  #show(event: SessionEvent): void {
    const { screen, sessions, owner } = this;
    screen.view.show(event);
    if (event.type === "question.closed" || isTurnEnd(event)) screen.closeQuestion();
    if (event.type === "question") {
      screen.ask(event, (answer) => void sessions.answer(owner, { ...event, answer }).catch(report));
    }
    screen.redraw();
  }
}
