// Processes and connections that each belong to one user, bounded and shared out fairly between users.
import { isCrowd } from "../wire/users.ts";

export const MAX_PROCESSES = 64;

/** The part of a pool that one user may hold, and also the part that is kept for those who have nothing running. */
const SHARE = 1 / 4;

export interface Member {
  /** False once it can take no more work. */
  readonly usable: boolean;
  stop(): Promise<unknown>;
}

export interface Claim {
  user: string;
  /** A member only ever serves one key. One that has served claims without a key goes to the first that has one. */
  key?: string;
  sessionId?: string;
  /** For short work that other work waits for. It may use the reserve. */
  isUrgent?: boolean;
  signal?: AbortSignal;
}

export interface FairPoolOptions {
  size: number;
  idleMs: number;
  /** If true, a member does one thing at a time, and a key may have several members. Otherwise it has one. */
  isExclusive: boolean;
}

interface Place<T> extends Pick<Claim, "user" | "key"> {
  member: T;
  /** Resolves once the member that had to make room has stopped. */
  vacated?: Promise<unknown>;
  calls: number;
  sessions: Set<string>;
  /** True if it stops as soon as its calls have ended. */
  isLeft?: boolean;
  timer?: Timer;
}

interface Waiter<T> {
  claim: Claim;
  start(): T;
  resolve(place: Place<T>): void;
  reject(reason: unknown): void;
}

export class FairPool<T extends Member> {
  /** The least recently used first. */
  readonly #places = new Set<Place<T>>();
  readonly #waiting = new Set<Waiter<T>>();
  readonly #stopping = new Set<Promise<unknown>>();
  readonly #share: number;
  #closedFor?: Error;

  constructor(private readonly options: FairPoolOptions) {
    this.#share = Math.ceil(options.size * SHARE);
  }

  /** Runs `work` with a member of the claim's key, waiting for room if a new one has to be started. */
  async use<R>(claim: Claim, start: () => T, work: (member: T) => Promise<R>): Promise<R> {
    const place = await this.#take(claim, start);
    try {
      await place.vacated;
      claim.signal?.throwIfAborted();
      return await work(place.member);
    } finally {
      this.#giveBack(place);
    }
  }

  /** Stops the members that no other session has used, unless they are to be kept for the user's next one. */
  async leave(sessionId: string, { keep = false } = {}): Promise<void> {
    const left = [...this.#places].filter(
      ({ sessions }) => sessions.delete(sessionId) && sessions.size === 0,
    );
    if (!keep) await this.#stopWhenFree(left);
  }

  /** Stops the members that have served this user last. */
  dismiss(user: string): Promise<void> {
    return this.#stopWhenFree([...this.#places].filter((place) => place.user === user));
  }

  /** Waiting and later claims fail with `reason`. */
  async close(reason: Error): Promise<void> {
    this.#closedFor = reason;
    for (const waiter of this.#waiting) waiter.reject(reason);
    this.#waiting.clear();
    for (const place of this.#places) void this.#stop(place);
    await Promise.all(this.#stopping);
  }

  async #stopWhenFree(places: Place<T>[]): Promise<void> {
    for (const place of places) place.isLeft = true;
    await Promise.all(places.filter(({ calls }) => calls === 0).map((place) => this.#stop(place)));
  }

  #take(claim: Claim, start: () => T): Promise<Place<T>> {
    const { signal } = claim;
    signal?.throwIfAborted();
    if (this.#closedFor) throw this.#closedFor;
    const { promise, resolve, reject } = Promise.withResolvers<Place<T>>();
    const waiter = { claim, start, resolve, reject };
    const giveUp = (): void => {
      if (this.#waiting.delete(waiter)) reject(signal?.reason);
    };
    signal?.addEventListener("abort", giveUp);
    this.#waiting.add(waiter);
    this.#admit();
    return promise.finally(() => signal?.removeEventListener("abort", giveUp));
  }

  #giveBack(place: Place<T>): void {
    if (--place.calls > 0 || !this.#places.delete(place)) return;
    if (place.isLeft || !place.member.usable) void this.#stop(place);
    else {
      this.#places.add(place);
      place.timer = setTimeout(() => this.#stop(place), this.options.idleMs).unref();
    }
    this.#admit();
  }

  #admit(): void {
    for (let waiter = this.#next(); waiter; waiter = this.#next()) {
      this.#waiting.delete(waiter);
      try {
        waiter.resolve(this.#seat(waiter));
      } catch (error) {
        waiter.reject(error);
      }
    }
  }

  /** Of the claims that there is room for, the earliest of the user who has least running. */
  #next(): Waiter<T> | undefined {
    if (this.#waiting.size === 0) return undefined;
    const { size, isExclusive } = this.options;
    const busy = [...this.#places].filter(({ calls }) => calls > 0);
    const byUser = Map.groupBy(busy, ({ user }) => user);
    const running = ({ claim }: Waiter<T>): number => byUser.get(claim.user)?.length ?? 0;
    const fits = (waiter: Waiter<T>): boolean => {
      const { user, key, isUrgent } = waiter.claim;
      if (!isExclusive && busy.some((place) => place.key === key)) return true;
      const own = this.#shareOf(user) * (isUrgent ? 1 + SHARE : 1);
      const all = isUrgent || running(waiter) === 0 ? size : size - this.#share;
      return running(waiter) < own && busy.length < all;
    };
    return [...this.#waiting].filter(fits).sort((a, b) => running(a) - running(b))[0];
  }

  #seat({ claim: { user, key, sessionId }, start }: Waiter<T>): Place<T> {
    const free = [...this.#places].filter(
      ({ calls, member }) => member.usable && (calls === 0 || !this.options.isExclusive),
    );
    // The most recently used, so that the others grow old and stop.
    const place = free.findLast((place) => place.key === key) ??
      free.find((place) => place.key === undefined) ?? {
        user,
        vacated: this.#makeRoom(user),
        member: start(),
        calls: 0,
        sessions: new Set(),
      };
    clearTimeout(place.timer);
    Object.assign(place, { user, key, calls: place.calls + 1, isLeft: false });
    if (sessionId !== undefined) place.sessions.add(sessionId);
    this.#places.add(place);
    return place;
  }

  /** A user at their share gives up an idle member of their own. In a full pool, whoever holds most does. */
  #makeRoom(user: string): Promise<unknown> | undefined {
    const byUser = Map.groupBy(this.#places, (place) => place.user);
    const held = (holder: string): number => byUser.get(holder)?.length ?? 0;
    const idle = [...this.#places].filter(({ calls }) => calls === 0);
    let evicted = held(user) >= this.#shareOf(user) ? idle.find((place) => place.user === user) : undefined;
    if (this.#places.size >= this.options.size)
      evicted ??= idle.sort((a, b) => held(b.user) - held(a.user))[0];
    return evicted && this.#stop(evicted);
  }

  #shareOf(user: string): number {
    return isCrowd(user) ? this.options.size : this.#share;
  }

  #stop(place: Place<T>): Promise<unknown> {
    clearTimeout(place.timer);
    this.#places.delete(place);
    const stopping = place.member.stop().finally(() => this.#stopping.delete(stopping));
    this.#stopping.add(stopping);
    return stopping;
  }
}
