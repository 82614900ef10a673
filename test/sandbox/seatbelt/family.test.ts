// With no sandbox around them, since on Linux its process namespace would end these processes anyway.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { Family, newMark } from "../../../src/sandbox/seatbelt/family.ts";
import { ROOT, until } from "../../support/ab.ts";
import { markedSleep } from "../../support/workspace.ts";

/** A line that leaves one process for each way of being known: by its group, its mark and its parent. */
function scatter() {
  const sleeps = [markedSleep(), markedSleep(), markedSleep()];
  const [grouped, marked, child] = sleeps.map(({ command }) => command);
  const line = `(env -i ${grouped} &); (setsid ${marked} &); setsid env -i ${child} & wait`;
  return { line, running: () => sleeps.filter((sleep) => sleep.isRunning()).length };
}

function start() {
  const [{ line, running }, mark] = [scatter(), newMark()];
  const leader = Bun.spawn(["sh", "-c", line], { env: { ...mark, PATH: process.env.PATH }, detached: true });
  const family = new Family(leader.pid, mark);
  return { family, running, [Symbol.asyncDispose]: () => family.end() };
}

test("a family ends whole, and another is left alone", async () => {
  await using first = start();
  await using second = start();
  await until(() => first.running() + second.running() === 6);
  expect(
    (await first.family.members())
      .map(({ name }) => name)
      .sort()
      .join(),
  ).toBe("sh,sleep,sleep,sleep");
  await first.family.end();
  expect([first.running(), second.running()]).toEqual([0, 3]);
});

test("it ends when the process that made it is killed", async () => {
  const { line, running } = scatter();
  const script = `
    const { Family, newMark } = await import(process.env.MODULE);
    const env = { ...newMark(), PATH: process.env.PATH };
    const leader = Bun.spawn(["sh", "-c", process.env.LINE], { env, detached: true });
    globalThis.family = new Family(leader.pid, env);
    console.log("started");`;
  const env = { PATH: process.env.PATH, LINE: line, MODULE: join(ROOT, "src/sandbox/seatbelt/family.ts") };
  const maker = Bun.spawn([process.execPath, "-e", script], { env });
  await maker.stdout.getReader().read();
  await until(() => running() === 3);
  maker.kill("SIGKILL");
  await until(() => running() === 0);
});
