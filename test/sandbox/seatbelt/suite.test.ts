// Runs the sandbox's own tests against the Seatbelt backend, with the library's bubblewrap in Seatbelt's place.
import { expect, test } from "bun:test";
import { outputOf } from "../../../src/system/children.ts";
import { ROOT } from "../../support/ab.ts";
import { describeWith } from "../../support/programs.ts";

/** Each run is a process, and they go at once. limits.test.ts and network/ test what this backend does not have. */
const RUNS = [
  ["git", "reached-code"],
  ["commands", "path-rules", "workspaces", "binary", "everyday-git"],
];

/** Parts of tests' full names, by the reason why they are left out. */
const EXCEPTIONS = {
  "The temporary folder is $TMPDIR, since nothing can be mounted on /tmp.": [
    "/tmp lasts from one command to the next",
    "after `touch /tmp/a`",
  ],
  "Seatbelt cannot show the committed content in a secret file's place.": [
    "works beside a committed secret file",
    "leaves a changed secret file alone",
  ],
  "The library cannot open a cache inside a read-only node_modules.": ["cannot change or plant such code"],
  "Without /proc, nothing says which command started a process, or that it has slept.": [
    "spares what earlier commands started",
    "any file is untouched if the process slept",
  ],
  "Limits on processes are refused.": ["maxProcessCount holds"],
  "The poll may accept the plain configuration first, and then puts that back in place of none.": [
    "cannot be set up to run a program later",
  ],
  "The library's mounts cannot express it, though its profile can, as profile.test.ts checks.": [
    "works in a subfolder",
    "a skill's script runs from elsewhere",
    "what may not be read cannot be opened",
  ],
  "It is more than the library passes to bubblewrap.": ["3,100 secret files"],
  "It starts no sandbox of this backend's.": [
    "without a sandbox ",
    "where bubblewrap does not work",
    ") stops ",
  ],
  "It repeats another with a different user or seed, and takes long.": [
    "as an ordinary user",
    "for seed 6",
    "for seed 33",
  ],
};

async function run(names) {
  const excepted = Object.values(EXCEPTIONS).flat().map(RegExp.escape).join("|");
  const files = names.map((name) => `./test/sandbox/${name}.test.ts`);
  const command = [process.execPath, "test", "--timeout=60000", "-t", `^(?!.*(${excepted}))`, ...files];
  const env = { ...process.env, AB_TEST_SEATBELT: "1" };
  return outputOf(Bun.spawn(command, { cwd: ROOT, env, stderr: "pipe" }));
}

describeWith("bwrap", "the Seatbelt backend", () => {
  test("passes the sandbox's tests", async () => {
    for (const { exitCode, stderr } of await Promise.all(RUNS.map(run))) {
      expect(exitCode, stderr).toBe(0);
      expect(Number(stderr.match(/(\d+) pass/)[1])).toBeGreaterThan(40);
    }
  }, 300_000);
});
