// Tells a server's process that spins from one that is only slow at one call.
import type { Client } from "@modelcontextprotocol/client";
import { LONGEST_TIMER_MS, within } from "../system/waiting.ts";

/** How long a server that has let a call time out has to show that it still answers. */
export const STUCK_MS = 2000;

export class Watchdog {
  #heard = 0;

  /** Any message is a sign of life, an error or another call's progress too. */
  hear(): void {
    this.#heard++;
  }

  async isStuck(client: Client, patienceMs: number): Promise<boolean> {
    const heard = this.#heard;
    // Not `ping`, which revision 2026-07-28 lacks.
    await within(patienceMs, client.request({ method: "tools/list" }, { timeout: LONGEST_TIMER_MS }));
    return this.#heard === heard;
  }
}
