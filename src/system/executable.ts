// A child speaks a private protocol with its parent, so it must be the same version, even after an upgrade.
import { existsSync, linkSync, mkdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { Failure } from "../wire/failure.ts";
import { outputOf, spawnChild, temporary } from "./children.ts";
import { abHome } from "./environment.ts";
import { SELF } from "./self.ts";

/** Linux keeps the running file here, whatever has become of its name. */
export const RUNNING = "/proc/self/exe";

const [INSTALLED, ...SCRIPT] = SELF;

let findExecutable = (): string => (existsSync(RUNNING) ? RUNNING : INSTALLED);

/** Starts the `ab` that is running. No wrapper can come in between, since `RUNNING` would then be the wrapper. */
export const spawnSelf: typeof spawnChild = (args, options) =>
  spawnChild([findExecutable(), ...SCRIPT, ...args], { ...options, argv0: INSTALLED });

/** Runs a hidden command that may never end by itself, with no folder or variables. Rejects if `signal` aborts. */
export async function runSelf(
  args: string[],
  input: Buffer | number,
  limits: { timeout: number; signal: AbortSignal },
): ReturnType<typeof outputOf> {
  const output = await outputOf(
    spawnSelf(args, { ...limits, cwd: "/", env: {}, stdio: [input, "pipe", "pipe"], killSignal: "SIGKILL" }),
  );
  limits.signal.throwIfAborted();
  return output;
}

/** For a long-lived command on a system without `/proc`. Call it at the start. */
export function holdExecutable(): void {
  findExecutable = hold(INSTALLED, join(abHome(process.env), "running", `${process.pid}`, "ab"));
}

/** Keeps a file under a second name while this process lives. The function gives a name that still leads to it. */
export function hold(path: string, link: string): () => string {
  const held = identityOf(path);
  try {
    // Windows locks a running file, so the link could not be removed.
    if (process.platform !== "win32") {
      mkdirSync(dirname(link), { recursive: true, mode: 0o700 });
      temporary(dirname(link));
      linkSync(path, link);
    }
  } catch {
    // A link cannot cross volumes. That matters only if the file is replaced, which is reported below.
  }
  return () => {
    const name = [link, path].find((candidate) => existsSync(candidate) && identityOf(candidate) === held);
    if (name) return name;
    throw new Failure("EXECUTABLE_REPLACED", `${path} has been replaced or removed since it started`, {
      hint: "Restart it.",
    });
  };
}

function identityOf(path: string): string {
  const { dev, ino, mtimeNs } = statSync(path, { bigint: true });
  return `${dev}:${ino}:${mtimeNs}`;
}
