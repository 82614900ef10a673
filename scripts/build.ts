import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { $ } from "bun";

/** Written by `npm run bytecode-order`. It only affects the layout, so it may lag behind the source. */
export const BYTECODE_ORDER = `${import.meta.dir}/bytecode.order`;

const FLAGS = [
  "--compile",
  "--minify",
  // Together these make a lazy import cost nothing until it is used.
  "--bytecode",
  "--format=esm",
  "--splitting",
  // A command then touches fewer pages of the executable.
  `--bytecode-order=${BYTECODE_ORDER}`,
  // Compiling code that runs only some thousands of times costs more than it saves, most of all in a new server.
  "--compile-jit-policy=64",
  // The folder that `ab` runs in must not be able to configure it or run code in it.
  "--no-compile-autoload-bunfig",
  "--no-compile-autoload-dotenv",
  // Lets a bundle's tools import from their own node_modules.
  "--compile-autoload-package-json",
];

export async function compile(outfile: string, extraFlags: string[] = []): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "ab-build-"));
  // An entry with an extension that Bun does not know is embedded as it is.
  const kit = join(folder, "test-kit.asset");
  try {
    await $`${process.execPath} build src/cli/commands/test/kit.ts --target=bun --minify --outfile ${kit}`.quiet();
    await $`${process.execPath} build src/main.ts ${kit} ${FLAGS} ${extraFlags} --outfile ${outfile}`.quiet();
  } finally {
    rmSync(folder, { recursive: true });
  }
}

if (import.meta.main) await compile("dist/ab");
