// Takes the messages that the user sends while a turn runs.
import type { TurnContext } from "../../agent/context.ts";
import { contentOf, submitPrompt } from "../../agent/work.ts";
import type { StoredSession } from "../../store/types.ts";
import type { Prompt } from "../../wire/content.ts";
import type { Steer, StoredEvent } from "../../wire/events.ts";
import { describeError, Failure } from "../../wire/failure.ts";

const MAX_WAITING = 32;
const DELIVERY_TRIES = 20;
/** For a turn that is just being claimed or released. */
const RETRY_MS = 50;

export interface SteerRequest {
  steerId: string;
  prompt: Prompt;
}

/** Plain data, as it may come from another replica. `late` means that the turn ended without storing the message. */
export type SteerOutcome = "stored" | "late" | { code: string; message: string };

/** A session, wherever its turn runs. */
interface Target {
  /** Gives undefined if no turn answers. */
  offer(steer: SteerRequest): Promise<SteerOutcome | undefined>;
  record(): Promise<StoredSession>;
  log(after: number): AsyncIterable<StoredEvent>;
}

export const unreachable = (): Failure =>
  new Failure("BUSY", "The turn runs in another process, which cannot be reached from here.");

/** Gives the message's id once a turn has stored it, or undefined once it is certain that none will. */
export async function deliver(steer: SteerRequest, session: Target): Promise<string | undefined> {
  const { steerId } = steer;
  const { sequence } = await session.record();
  for (let tries = 0; tries < DELIVERY_TRIES; tries++) {
    const outcome = await session.offer(steer);
    if (outcome === "stored") return steerId;
    if (typeof outcome === "object") throw new Failure(outcome.code, outcome.message);
    // An answer can be lost between replicas. The state is read first: once the turn is over, its log is whole.
    const isOver = (await session.record()).state !== "running";
    for await (const event of session.log(sequence)) {
      if (event.type === "steer.queued" && event.steerId === steerId) return steerId;
    }
    if (isOver) return undefined;
    await Bun.sleep(RETRY_MS);
  }
  throw unreachable();
}

export class Steering {
  /** A replica that has heard no answer asks again. */
  readonly #outcomes = new Map<string, Promise<SteerOutcome>>();
  readonly #opened = Promise.withResolvers<void>();
  /** One at a time, so that a slow hook cannot change their order. */
  #last: Promise<unknown> = this.#opened.promise;
  #isClosed = false;

  constructor(private readonly turn: TurnContext) {}

  /** The turn's own prompt has been accepted, so others can follow it. */
  open(): void {
    this.#opened.resolve();
  }

  close(): void {
    this.#isClosed = true;
    this.#opened.resolve();
  }

  add(steer: SteerRequest): Promise<SteerOutcome> {
    return this.#outcomes.getOrInsertComputed(steer.steerId, () => {
      const outcome = this.#last.then(() => this.#store(steer)).catch(refusal);
      this.#last = outcome;
      return outcome;
    });
  }

  async #store(request: SteerRequest): Promise<SteerOutcome> {
    const { turn } = this;
    if (this.#isClosed) return "late";
    if (turn.conversation.steers.size >= MAX_WAITING) {
      throw new Failure("BUSY", `${MAX_WAITING} messages are waiting already. Wait for the next step.`);
    }
    const [steer] = await Promise.allSettled([this.#prepare(request)]);
    // The turn's end cuts the hook short, and that is no refusal.
    if (this.#isClosed) return "late";
    if (steer.status === "rejected") throw steer.reason;
    turn.emit({ type: "steer.queued", ...steer.value });
    await turn.flush();
    return "stored";
  }

  async #prepare({ steerId, prompt }: SteerRequest): Promise<Steer> {
    const { additionalContext } = await submitPrompt(this.turn, prompt);
    return { steerId, content: await contentOf(this.turn, prompt), context: additionalContext };
  }
}

function refusal(error: unknown): SteerOutcome {
  return { code: error instanceof Failure ? error.code : "AGENT_ERROR", message: describeError(error) };
}
