// The channels of all served bundles.
import type { PlatformName, ResolvedBundle } from "../../bundle/types.ts";
import { within } from "../../system/waiting.ts";
import { describeError } from "../../wire/failure.ts";
import type { Triggers } from "../triggers.ts";
import { Channel } from "./channel.ts";
import type { Connect } from "./platform.ts";

const PLATFORMS: Record<PlatformName, () => Promise<Connect>> = {
  slack: async () => (await import("./slack/slack.ts")).connectSlack,
};

/** How long a shutdown waits for answers that are being posted. */
const GRACE_MS = 5000;

export class Channels {
  /** By name and bundle. */
  readonly #served = new Map<string, Channel>();
  readonly #work = new Set<Promise<unknown>>();
  readonly #stopping = new AbortController();
  readonly #drained = new AbortController();

  constructor(private readonly triggers: Triggers) {}

  /**
   * From now on the bundle's triggers can post in its channels. Until `retired` aborts, people are answered too.
   * Gives the names of those that could be set up, and logs what the others lack.
   */
  async connect(bundle: ResolvedBundle, retired = AbortSignal.abort()): Promise<string[]> {
    const connected: string[] = [];
    const { triggers } = this;
    const stopping = this.#stopping.signal;
    const track = (work: Promise<unknown>): void => this.#track(work);
    for (const file of bundle.channels) {
      try {
        const connect = await PLATFORMS[file.platform]();
        const drained = this.#drained.signal;
        const channel = new Channel({ bundle, file, connect, triggers, stopping, drained, track });
        triggers.connect(bundle.key, file.name, (conversation, report) =>
          channel.report(conversation, report),
        );
        if (!retired.aborted) this.#serve(`${file.name}/${bundle.key}`, channel, retired);
        connected.push(file.name);
      } catch (error) {
        triggers.sessions.agents.runtime.log("error", `${file.file}: ${describeError(error)}`);
      }
    }
    return connected;
  }

  /** `POST /channels/<name>`. Gives nothing if the bundle has no such channel, or that has no webhook. */
  receive(bundle: ResolvedBundle, name: string, request: Request): Promise<Response> | undefined {
    return this.#served.get(`${name}/${bundle.key}`)?.platform.receive?.(request);
  }

  /** Takes no more events, and once the turns have drained waits for their answers to be posted. */
  async stop(drained: Promise<void>): Promise<void> {
    this.#stopping.abort();
    await drained;
    this.#drained.abort();
    await within(GRACE_MS, this.#settled());
  }

  #serve(key: string, channel: Channel, retired: AbortSignal): void {
    this.#served.set(key, channel);
    retired.addEventListener("abort", () => this.#served.delete(key));
    channel.listen(AbortSignal.any([retired, this.#stopping.signal]));
  }

  #track(work: Promise<unknown>): void {
    this.#work.add(work);
    void work.then(() => this.#work.delete(work));
  }

  async #settled(): Promise<void> {
    while (this.#work.size > 0) await Promise.all(this.#work);
  }
}
