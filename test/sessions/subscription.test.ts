import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { Subscribers } from "../../src/sessions/subscribers.ts";
import { Subscription } from "../../src/sessions/subscription.ts";
import { Journal } from "../../src/sessions/turn/journal.ts";
import { openThrowawayStore } from "../../src/store/open.ts";
import { nextTask } from "../../src/system/waiting.ts";
import { NO_USAGE } from "../../src/wire/content.ts";
import { isDurable, isTurnEnd } from "../../src/wire/events.ts";
import { record } from "../store/databases.ts";

const EVENTS = {
  delta: { type: "assistant.delta", token: "a" },
  note: { type: "context.added", text: "note" },
  end: { type: "assistant.final", content: "", usage: NO_USAGE },
};

/**
 * A session whose turns run in another process, over a real journal and store. `roll` decides how long each
 * read takes, and with `isLossy` which messages are lost and which look-ups fail.
 */
async function world(roll, isLossy) {
  const store = await openThrowawayStore();
  const { sessions } = store;
  await sessions.create(record("s"));
  let isHealed = !isLossy;
  const mishap = () => !isHealed && roll() === 0;
  const heal = () => {
    isHealed = true;
  };
  const dawdle = async () => {
    for (let ticks = roll(); ticks > 1; ticks--) await nextTask();
  };
  async function* read(...args) {
    await dawdle();
    if (mishap()) throw new Error("The store is down.");
    const events = await Array.fromAsync(sessions.read(...args));
    await dawdle();
    yield* events;
  }
  const listeners = new Set();
  const bus = { subscribe: (_, listener) => listeners.add(listener) && (() => listeners.delete(listener)) };
  const publish = (event) => listeners.forEach((listener) => void listener(event));
  const subscribers = new Subscribers({ read }, bus);
  const announced = [];
  let turn = null;

  async function begin() {
    const { sequence, state } = await sessions.claim("s");
    const recent = [];
    const start =
      state === "abandoned" ? Math.max(sequence, announced.at(-1)?.sequence ?? 0) + 1000 : sequence;
    const journal = new Journal({
      sequence: start,
      requestId: "r",
      save: (events) => sessions.append("s", events, { release: isTurnEnd(events.at(-1)) }),
      announce(event) {
        announced.push(event);
        recent.push(event);
        if (!mishap()) publish(event);
      },
    });
    turn = { journal, recent, start };
    journal.write(journal.stamp({ type: "turn.started", content: [] }));
  }

  async function act(action) {
    if (!turn) await begin();
    const { journal } = turn;
    if (action in EVENTS) journal.write(journal.stamp(EVENTS[action]));
    if (action === "flush" || action === "end") await journal.flush();
    if (action === "crash") await sessions.abandon("s");
    if (action === "crash" || action === "end") turn = null;
  }

  const access = {
    isLocal: () => false,
    record: () => sessions.get("s").finally(dawdle),
    async snapshot() {
      await dawdle();
      if (!turn || mishap()) return undefined;
      const recent = turn.recent.slice(isLossy ? -3 : 0);
      const evictedThrough = recent.length < turn.recent.length ? recent[0].sequence - 1 : 0;
      const sequence = recent.at(-1)?.sequence ?? turn.start;
      return Promise.resolve({ sequence, recent, evictedThrough, partial: "" }).finally(dawdle);
    },
  };

  /** Reads from the start, and joins again from where it was each time that it is dropped. */
  function reader() {
    const self = { seen: [], events: null, isOver: false, drop: () => self.events?.[Symbol.dispose]() };
    self.done = (async () => {
      for (; !self.isOver; await nextTask()) {
        const joined = await subscribers
          .subscribe("s", self.seen.at(-1)?.sequence ?? 0, access)
          .catch(() => null);
        self.events = joined?.events;
        if (self.isOver) self.drop();
        for await (const event of self.events ?? []) {
          self.seen.push(event);
          await dawdle();
        }
      }
    })();
    return self;
  }

  return { store, heal, act, reader, publish, listeners };
}

const steps = fc.array(
  fc.constantFrom("delta", "delta", "note", "flush", "flush", "end", "crash", "join", "drop", "wait"),
  { maxLength: 60, size: "max" },
);

test.each([
  ["on a sound network", false],
  ["when messages are lost and look-ups fail", true],
])(
  "a subscriber that joins or drops at any point gets each stored event once and in order, %s",
  async (_, isLossy) => {
    const property = fc.asyncProperty(
      steps,
      fc.array(fc.nat(4), { minLength: 97, maxLength: 97 }),
      async (actions, throws) => {
        let thrown = 0;
        const roll = () => throws[thrown++ % throws.length];
        const { store, heal, act, reader, publish, listeners } = await world(roll, isLossy);
        const readers = [reader()];
        for (const action of [...actions, "end"]) {
          if (action === "join") readers.push(reader());
          else if (action === "drop") readers[roll() % readers.length].drop();
          else if (action === "wait") await nextTask();
          else await act(action);
        }
        heal();
        const stored = await Array.fromAsync(store.sessions.read("s"));
        const isBehind = ({ seen }) => seen.at(-1)?.sequence !== stored.at(-1).sequence;
        for (let ticks = 0; ticks < 2000 && readers.some(isBehind); ticks++) {
          // In place of the check that a silent turn gets after two seconds.
          if (isLossy && ticks % 20 === 0) publish(null);
          await nextTask();
        }
        for (const one of readers) {
          one.isOver = true;
          one.drop();
          await one.done;
          const numbers = one.seen.map(({ sequence }) => sequence);
          expect(numbers).toEqual([...new Set(numbers)].sort((a, b) => a - b));
          expect(one.seen.filter(isDurable)).toEqual(stored);
        }
        expect(listeners.size).toBe(0);
        await store.close();
      },
    );
    await fc.assert(property, { seed: 13, numRuns: 300 });
  },
);

test("a turn's own reader gets every event, however it keeps up", async () => {
  const property = fc.asyncProperty(fc.array(fc.boolean()), async (waits) => {
    const subscription = new Subscription();
    const reading = Array.fromAsync(subscription);
    const events = waits.map((_, index) => ({ ...EVENTS.delta, sequence: index + 1 }));
    for (const [index, event] of events.entries()) {
      subscription.push(event);
      if (waits[index]) await nextTask();
    }
    subscription.finish();
    expect(await reading).toEqual(events);
  });
  await fc.assert(property, { seed: 8 });
});

test("progress that nobody reads does not pile up", async () => {
  const subscription = new Subscription();
  for (let sequence = 1; sequence <= 100_000; sequence++) {
    subscription.push({ type: "tool.call.progress", callId: "c", sequence });
  }
  subscription.finish();
  const read = await Array.fromAsync(subscription);
  expect([read.length, read.at(-1).sequence]).toEqual([257, 100_000]);
});

test("a subscription that is closed while it looks up what it missed gives nothing more", async () => {
  const snapshot = Promise.withResolvers();
  const source = { snapshot: () => snapshot.promise, stored: () => [], isLocal: () => false, onClose() {} };
  const subscription = new Subscription(source);
  subscription.push();
  const reading = Array.fromAsync(subscription);
  subscription[Symbol.dispose]();
  snapshot.resolve({ sequence: 1, recent: [{ ...EVENTS.delta, sequence: 1 }] });
  expect(await reading).toEqual([]);
});
