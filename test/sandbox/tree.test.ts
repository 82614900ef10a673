// The watched view of a workspace must never be behind the disk.
import { expect, test } from "bun:test";
import { mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { Surveyor, takeSurvey } from "../../src/sandbox/survey.ts";
import { openWatcher } from "../../src/sandbox/tree/inotify.ts";
import { scratch, writeFiles } from "../support/ab.ts";

const layoutOf = (root) => ({
  root,
  output: "",
  skills: [],
  skillsInWorkspace: [],
  hidden: [],
  protected: [],
});
const summary = (survey) => [survey.hidden, survey.protected, new Set(survey.gitFolders)];

const path = fc
  .array(fc.constantFrom("a", "b", ".claude", ".git", ".env", "node_modules"), { minLength: 1, maxLength: 3 })
  .map((names) => names.join("/"));

const CHANGES = {
  write: (from) => writeFiles("/", { [from]: "x" }),
  folder: (from) => mkdirSync(from, { recursive: true }),
  remove: (from) => rmSync(from, { recursive: true, force: true }),
  move: (from, to) => renameSync(from, to),
  link: (from, to) => symlinkSync(to, from),
};

const batch = fc.array(fc.tuple(fc.constantFrom(...Object.keys(CHANGES)), path, path), { maxLength: 8 });

/** A watcher whose watches run out, as the kernel's do. */
function limited(count) {
  const watcher = openWatcher();
  return watcher && { ...watcher, watch: (...args) => (count-- > 0 ? watcher.watch(...args) : undefined) };
}

test.each([
  ["a watcher", openWatcher],
  ["a watcher for some folders", () => limited(3)],
  ["no watcher", () => undefined],
])("with %s, a survey agrees with a fresh one right after any change", async (_, open) => {
  async function agrees(batches) {
    const layout = layoutOf(scratch());
    const surveyor = new Surveyor(layout, open());
    try {
      for (const changes of batches) {
        for (const [kind, ...paths] of changes) {
          // Many are impossible, such as a folder below a file.
          await Promise.try(CHANGES[kind], ...paths.map((each) => join(layout.root, each))).catch(() => {});
        }
        expect(summary(await surveyor.take(layout))).toEqual(summary(await takeSurvey(layout)));
      }
    } finally {
      await surveyor.close();
    }
  }
  await fc.assert(fc.asyncProperty(fc.array(batch, { minLength: 4 }), agrees), { seed: 1, numRuns: 60 });
});

test("it also does after more changes than the kernel can queue", async () => {
  const layout = layoutOf(scratch({ "a/x": "", "b/x": "" }));
  const surveyor = new Surveyor(layout, openWatcher());
  await surveyor.take(layout);
  const flood = "for i in $(seq 10000); do : > a/x; : > a/y; done; : > b/.env";
  Bun.spawnSync(["bash", "-c", flood], { cwd: layout.root });
  expect([...(await surveyor.take(layout)).hidden]).toEqual([join(layout.root, "b/.env")]);
  await surveyor.close();
});
