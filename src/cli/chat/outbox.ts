// What the user has typed while something was running.
import { Queue } from "../../system/waiting.ts";

/** Gives false if the turn ended without taking the message. It never rejects. */
type Steer = (text: string) => Promise<boolean>;

/** Messages steer the running turn. A command waits for its end, and so does all that was typed after one. */
export class Outbox {
  readonly lines: string[] = [];
  #steer?: Steer;
  readonly #sending = new Queue();

  constructor(private readonly isMessage: (line: string) => boolean) {}

  add(line: string): void {
    this.lines.push(line);
    this.#send();
  }

  /** A turn has begun that can be steered. */
  open(steer: Steer): void {
    this.#steer = steer;
    this.#send();
  }

  /** Once this resolves, `lines` holds all that the turn did not take. */
  close(): Promise<void> {
    this.#steer = undefined;
    return this.#sending.settled();
  }

  #send(): void {
    void this.#sending.run(async () => {
      while (this.#steer && this.lines[0] !== undefined && this.isMessage(this.lines[0])) {
        if (!(await this.#steer(this.lines[0]))) return;
        this.lines.shift();
      }
    });
  }
}
