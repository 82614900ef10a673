// Runs the compiled binary as a user would, with a scratch HOME and none of this machine's variables.
import {
  constants,
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const ROOT = join(import.meta.dir, "../..");
export const AB = join(ROOT, "dist/ab");

const folders = [];
const children = new Set();

export async function cleanUp() {
  for (const child of children) child.kill("SIGKILL");
  await Promise.all([...children].map((child) => child.exited));
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}

/** Writes `{path: content}` under `root`. Objects are written as JSON, and a `#!` file is executable. */
export function writeFiles(root, files) {
  for (const [path, content] of Object.entries(files)) {
    const data =
      typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content);
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), data, { mode: String(data).startsWith("#!") ? 0o755 : 0o644 });
  }
  return root;
}

export function scratch(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "ab-test-")));
  folders.push(folder);
  return writeFiles(folder, files);
}

export const makeBundle = (files = {}) =>
  scratch({ "chainless-agent.toml": 'id = "test-agent"\n', ...files });

let sharedBinary = "";

/** A copy that anyone may run, wherever the repository lies. */
export function binaryFor(uid) {
  if (!sharedBinary) {
    const folder = scratch();
    sharedBinary = join(folder, "ab");
    copyFileSync(AB, sharedBinary, constants.COPYFILE_FICLONE);
    Bun.spawnSync(["chown", "-R", String(uid), folder]);
  }
  return sharedBinary;
}

export const cleanEnv = (env = {}) => ({
  PATH: process.env.PATH,
  LANG: "C.UTF-8",
  HOME: env.HOME ?? scratch(),
  ...(process.env.AB_TEST_SEATBELT && { AB_TEST_SEATBELT: "1" }),
  ...env,
});

export function spawnAb(args, { env, cwd = scratch(), binary = AB, ...options } = {}) {
  const child = Bun.spawn([binary, ...args], {
    cwd,
    env: cleanEnv(env),
    ...(options.terminal ? {} : { stdin: "ignore", stdout: "pipe", stderr: "pipe" }),
    ...options,
  });
  children.add(child);
  child.exited.then(() => children.delete(child));
  return child;
}

export async function runAb(args, { input, ...options } = {}) {
  const child = spawnAb(args, { ...options, stdin: input === undefined ? "ignore" : new Blob([input]) });
  const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  return { stdout, stderr, code };
}

/** Starts `ab serve` or `ab dev` on a free port and waits until it listens. */
export async function startAb(args, options) {
  const child = spawnAb([...args, ...(args.includes("--port") ? [] : ["--port", "0"]), "--json"], options);
  let stderr = "";
  const drained = (async () => {
    for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) stderr += text;
  })();
  const { value } = await child.stdout.getReader().read();
  if (!value) await drained.then(() => Promise.reject(new Error(`ab did not start:\n${stderr}`)));
  return {
    ...JSON.parse(Buffer.from(value).toString()),
    child,
    stderr: () => stderr,
    stop(signal = "SIGTERM") {
      child.kill(signal);
      return child.exited;
    },
  };
}

/** Polls until `probe` gives something truthy, and returns that. */
export async function until(probe, deadlineMs = 30_000) {
  for (const started = Date.now(); Date.now() - started < deadlineMs; await Bun.sleep(10)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Never became true: ${probe}`);
}

/** What a promise rejects with. `expect().rejects` would hold up a mock that runs in this process. */
export const failureOf = (promise) =>
  promise.then(
    (value) => Promise.reject(new Error(`It did not fail: ${JSON.stringify(value)}`)),
    (error) => error,
  );

/** Gives a folder this project's packages, as if they had been installed there. */
export function withPackages(folder) {
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  return folder;
}

/** Creates a user's token in the store that `env` and `args` lead to. */
export async function tokenFor(user, env, args = []) {
  return (await runAb(["token", "create", user, ...args], { env })).stdout.trim();
}

export const contentOf = (...path) => readFileSync(join(...path), "utf8");
