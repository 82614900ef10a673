import type { AgentEvent } from "../../wire/events.ts";

/** Quick enough to read as a stream, while a frame for every token would be most of a busy server's work. */
const INTERVAL_MS = 50;

type Delta = Extract<AgentEvent, { token: string }>;

/** Joins tokens that follow each other closely. The first goes out at once, and no event overtakes another. */
export class Pacer {
  #held?: Delta;
  #timer?: Timer;
  #quietUntil = 0;

  constructor(private readonly write: (event: AgentEvent) => void) {}

  push(event: AgentEvent): void {
    if (!("token" in event)) {
      this.release();
      this.#quietUntil = 0;
      this.write(event);
    } else if (this.#held?.type === event.type) {
      this.#held.token += event.token;
    } else {
      this.release();
      this.#held = { type: event.type, token: event.token };
      const wait = this.#quietUntil - performance.now();
      if (wait > 0) this.#timer = setTimeout(() => this.release(), wait);
      else this.release();
    }
  }

  release(): void {
    const held = this.#held;
    if (!held) return;
    this.#held = undefined;
    clearTimeout(this.#timer);
    this.#quietUntil = performance.now() + INTERVAL_MS;
    this.write(held);
  }
}
