import { afterEach, expect, setSystemTime, test } from "bun:test";
import { localTime, ticksOf } from "../../src/bundle/cron.ts";
import { scheduler } from "../../src/triggers/schedules.ts";
import { onBoth, record } from "../store/databases.ts";

const BERLIN = { timezone: "Europe/Berlin" };

function times(cron, from, count) {
  const ticks = ticksOf({ cron, ...BERLIN });
  let time = Date.parse(from);
  return Array.from({ length: count }, () => {
    time = ticks(time);
    return localTime(time, BERLIN).slice(5);
  });
}

test("when the clocks change, a fixed time runs once, and an interval keeps its pace", () => {
  expect(times("30 2 * * *", "2027-03-27T12:00Z", 2)).toEqual([
    "03-28T03:00:00+02:00",
    "03-29T02:30:00+02:00",
  ]);
  expect(times("30 2 * * *", "2027-10-30T12:00Z", 2)).toEqual([
    "10-31T02:30:00+02:00",
    "11-01T02:30:00+01:00",
  ]);
  // Also when asked from within the repeated hour.
  expect(times("30 2 * * *", "2027-10-31T01:10Z", 1)).toEqual(["11-01T02:30:00+01:00"]);
  expect(times("0 * * * *", "2027-10-30T23:30Z", 3)).toEqual([
    "10-31T02:00:00+02:00",
    "10-31T02:00:00+01:00",
    "10-31T03:00:00+01:00",
  ]);
});

afterEach(() => setSystemTime());

onBoth("the queue", ({ open, createUrl, query }) => {
  const bundleWith = (cron) => ({
    key: "bundle",
    triggers: [{ kind: "schedule", name: "s", prompt: "Go", cron, ...BERLIN }],
  });
  const YEARLY = "0 0 1 7 *";
  const goBack = (url) => query("UPDATE ab_schedules SET decided = decided - 800 * 86400000.0", url);

  test("replicas decide a tick once, whatever their own clocks say", async () => {
    const url = await createUrl();
    const stores = [await open(url), await open(url), await open(url)];
    const steps = stores.map(({ runs }) => scheduler(runs, bundleWith(YEARLY), () => {}));
    const stepAll = async () => {
      await Promise.all(steps.map((step) => step()));
      return (await stores[0].runs.list({}, 10)).length;
    };
    expect(await stepAll()).toBe(0);
    setSystemTime(Date.now() + 900 * 86_400_000);
    expect(await stepAll()).toBe(0);
    await goBack(url);
    expect([await stepAll(), await stepAll()]).toEqual([1, 1]);
  });

  test("a changed schedule has missed nothing", async () => {
    const url = await createUrl();
    const { runs } = await open(url);
    await scheduler(runs, bundleWith(YEARLY), () => {})();
    await goBack(url);
    await scheduler(runs, bundleWith("0 0 2 7 *"), () => {})();
    expect(await runs.list({}, 10)).toEqual([]);
  });

  test("while a run is under way one tick waits for it, and more are dropped", async () => {
    const { runs } = await open();
    await runs.setSchedules("bundle", new Map([["s", ""]]));
    const { now } = await runs.clock("bundle");
    const tick = (n) =>
      runs.tick(
        { bundle: "bundle", trigger: "s", key: `${n}`, lane: "schedule", prompt: `tick ${n}` },
        { due: now + n, now: now + n },
      );
    const takeNext = async (sessionId) =>
      runs.take((await runs.ready("bundle"))[0], { sessionId, startsAfter: 0 });
    await tick(1);
    const first = await takeNext("a");
    expect([await tick(2), await tick(2), await tick(3)]).toEqual([true, false, true]);
    expect((await runs.ready("bundle")).map(({ id }) => id)).toEqual([first.id]);
    await runs.end(first.id, { status: "answered" });
    expect((await takeNext("b")).prompt).toBe("tick 2");
    expect(await runs.list({}, 10)).toHaveLength(2);
  });

  test("a deleted session ends its run and takes its content, and the delivery stays known", async () => {
    const url = await createUrl();
    const { runs, sessions } = await open(url);
    const add = () =>
      runs.add({ bundle: "bundle", trigger: "w", key: "k", prompt: "private" }, { maxOpen: 1 });
    const { id } = await add();
    await runs.take((await runs.ready("bundle"))[0], { sessionId: "a", startsAfter: 0 });
    await sessions.create(record("a"));
    await sessions.delete("a");
    expect([...(await query("SELECT prompt, status FROM ab_runs", url))]).toEqual([
      { prompt: null, status: "interrupted" },
    ]);
    expect(await add()).toEqual({ id, isNew: false });
  });
});
