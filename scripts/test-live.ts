// Runs test/live against a provider's model, or against a GGUF file that it serves with llama-server.
import { type Subprocess, spawn } from "bun";
import { freePort } from "../test/support/processes.ts";

const USAGE = `Usage: npm run test:live -- PROVIDER/MODEL
       npm run test:live -- FILE.gguf [arguments for llama-server]`;

/** Small, so that a test can overflow it, and a slow machine gets through. */
const CONTEXT = 1024;
const LONGEST_REPLY = 64;

function fail(message: string): never {
  console.error(message);
  process.exit(2);
}

async function untilLoaded(server: Subprocess, url: string): Promise<void> {
  while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
    if (server.exitCode !== null || server.signalCode) fail("llama-server did not start.");
    await Bun.sleep(200);
  }
}

/** Gives the variables that point `ab` and the tests at the server. */
async function serve(file: string, extra: string[]): Promise<Record<string, string>> {
  const program = Bun.which("llama-server") ?? fail("llama-server, from llama.cpp, is not on PATH.");
  const port = freePort();
  const options = { port, "ctx-size": CONTEXT, predict: LONGEST_REPLY, parallel: 1, temp: 0, verbosity: 1 };
  const flags = Object.entries(options).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const server = spawn([program, "--model", file, "--jinja", ...flags, ...extra], { stdout: "ignore" });
  process.on("exit", () => server.kill());
  const url = `http://127.0.0.1:${port}`;
  await untilLoaded(server, url);
  return {
    AB_MODEL: "openai-compatible/local",
    AB_BASE_URL: `${url}/v1`,
    AB_CONTEXT_WINDOW: String(CONTEXT - LONGEST_REPLY),
    LIVE_SERVER_CONTEXT: String(CONTEXT),
  };
}

const [model = fail(USAGE), ...extra] = process.argv.slice(2);
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));
const variables = model.endsWith(".gguf") ? await serve(model, extra) : { AB_MODEL: model };
const tests = spawn([process.execPath, "test", "--timeout=900000", "./test/live/model.live.ts"], {
  env: { ...process.env, ...variables },
  stdio: ["ignore", "inherit", "inherit"],
});
process.exit(await tests.exited);
