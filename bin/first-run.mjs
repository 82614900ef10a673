// What npm links as `ab`: it compiles the executable, and then runs it. An install script cannot do
// the compiling: those are often turned off, and npm cannot install a package that has one globally from git.
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  accessSync,
  constants,
  existsSync,
  linkSync,
  lstatSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { homedir, constants as system } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { findBun } from "../lib/find-bun.cjs";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const IS_WINDOWS = process.platform === "win32";
const EXTENSION = IS_WINDOWS ? ".exe" : "";
/** npm never packs a lock file. */
const IS_CHECKOUT = existsSync(join(ROOT, "package-lock.json"));

function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

function compile(outfile) {
  const remedy = IS_CHECKOUT ? `Run \`npm ci\` in ${ROOT}` : "Install again with --include=optional.";
  const bun = findBun() ?? fail(`ab is compiled by Bun, which is not installed for this platform. ${remedy}`);
  const script = 'await (await import("./scripts/build.ts")).compile(process.argv[1])';
  const draft = `${outfile}.${process.pid}${EXTENSION}`;
  const { status } = spawnSync(bun, ["--no-install", "--eval", script, draft], {
    cwd: ROOT,
    stdio: ["ignore", 2, 2],
  });
  if (status !== 0) fail(`ab could not be compiled to ${outfile}`);
  // Another first run may have finished sooner, and be running its file.
  if (existsSync(outfile)) rmSync(draft);
  else renameSync(draft, outfile);
}

/** For a package that belongs to another user. Installing it again changes the time, and so the folder. */
function cacheFolder() {
  const installation = `${ROOT} ${statSync(join(ROOT, "package.json")).ctimeMs}`;
  const key = createHash("sha256").update(installation).digest("hex").slice(0, 16);
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "agent-bundle", key);
}

/** Later runs then start without Node. A rename, so that a run that starts meanwhile sees a whole file. */
function replaceLauncher(executable) {
  const draft = join(ROOT, "bin", `ab.${process.pid}`);
  linkSync(executable, draft);
  renameSync(draft, join(ROOT, "bin", "ab"));
  // A rename does nothing if another run has already linked the same file there.
  rmSync(draft, { force: true });
}

function run(executable) {
  const child = spawn(executable, process.argv.slice(2), { stdio: "inherit" });
  // On Windows the console tells the child itself, and `kill` would give it no time to finish.
  for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"])
    process.on(signal, () => IS_WINDOWS || child.kill(signal));
  child.on("error", ({ message }) => fail(message));
  child.on("exit", (code, signal) => process.exit(code ?? 128 + system.signals[signal]));
}

const isWritable = attempt(() => accessSync(ROOT, constants.W_OK) ?? true);
const inPackage = join(ROOT, "dist", `ab${EXTENSION}`);
const executable = isWritable || existsSync(inPackage) ? inPackage : join(cacheFolder(), `ab${EXTENSION}`);

if (!existsSync(executable)) {
  const tip = isWritable ? "" : ` It starts sooner after one run by the owner of ${ROOT}`;
  console.error(`Compiling ab, for this first run only.${tip}`);
  compile(executable);
}
// In a checkout the launcher is a tracked file. A shim (Windows, pnpm) would go on handing it to Node.
if (!IS_CHECKOUT && lstatSync(process.argv[1]).isSymbolicLink()) attempt(() => replaceLauncher(executable));
run(executable);
