import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { nextTask, Queue } from "../../src/system/waiting.ts";

test("a queue runs each piece alone and in order, and only its caller hears that one failed", async () => {
  const pieces = fc.array(fc.record({ waits: fc.boolean(), fails: fc.boolean() }));
  await fc.assert(
    fc.asyncProperty(pieces, async (planned) => {
      const queue = new Queue();
      const seen = [];
      const results = Promise.allSettled(
        planned.map(({ waits, fails }, index) =>
          queue.run(async () => {
            seen.push(`start ${index}`);
            if (waits) await nextTask();
            seen.push(`end ${index}`);
            if (fails) throw index;
            return index;
          }),
        ),
      );
      await queue.settled();
      expect(seen).toEqual(planned.flatMap((_, index) => [`start ${index}`, `end ${index}`]));
      expect(await results).toEqual(
        planned.map(({ fails }, index) =>
          fails ? { status: "rejected", reason: index } : { status: "fulfilled", value: index },
        ),
      );
    }),
    { seed: 1 },
  );
});
