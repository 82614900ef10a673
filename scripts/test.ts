// Installs the programs that the suites drive, then runs them. Arguments go to `bun test`.
import { availableParallelism } from "node:os";
import { $ } from "bun";
import { findProgram, installCommand, PROGRAMS } from "../test/support/programs.ts";
import { installPython } from "../test/support/python.ts";

await $`node scripts/setup.mjs test/programs`;

const missing = Object.keys(PROGRAMS).filter((name) => !findProgram(name));
if (missing.length > 0 && Bun.which("apt-get")) {
  const asRoot = process.getuid?.() === 0 ? [] : ["sudo", "--non-interactive"];
  const script = `apt-get update -qq && DEBIAN_FRONTEND=noninteractive ${installCommand(missing)}`;
  // If this fails, each suite that needs a program says so.
  await $`${[...asRoot, "sh", "-c", script]} 1>&2`.nothrow();
}

await installPython().catch(() => console.error("The Python packages could not be installed."));

// One more than there are cores, since a suite spends much of its time waiting for the programs that it drives.
const flags = ["--timeout=120000", `--parallel=${Math.min(availableParallelism() + 1, 8)}`];
const tests = Bun.spawn([process.execPath, "test", ...flags, ...process.argv.slice(2)], {
  stdio: ["ignore", "inherit", "inherit"],
});
process.exitCode = await tests.exited;
