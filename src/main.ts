import type { CommandFiles } from "./cli/dispatch.ts";
import { liftStreamLimit } from "./cli/stream-limit.ts";
import { VERSION } from "./system/self.ts";

/** In the order in which a user meets them, which `--help` keeps. A command costs nothing until it runs. */
const COMMANDS: CommandFiles = {
  init: () => import("./cli/commands/init.ts"),
  validate: () => import("./cli/commands/validate.ts"),
  inspect: () => import("./cli/commands/inspect.ts"),
  agent: () => import("./cli/commands/agent.ts"),
  dev: () => import("./cli/commands/dev.ts"),
  test: () => import("./cli/commands/test.ts"),
  eval: () => import("./cli/commands/eval.ts"),
  serve: () => import("./cli/commands/serve.ts"),
  trigger: () => import("./cli/commands/triggers/trigger.ts"),
  runs: () => import("./cli/commands/triggers/runs.ts"),
  token: () => import("./cli/commands/token.ts"),
  user: () => import("./cli/commands/user.ts"),
  sessions: () => import("./cli/commands/sessions.ts"),
  audit: () => import("./cli/commands/accounts/audit.ts"),
  usage: () => import("./cli/commands/accounts/usage.ts"),
  memory: () => import("./cli/commands/memory.ts"),
  mcp: () => import("./cli/commands/mcp.ts"),
  credentials: () => import("./cli/commands/credentials.ts"),
  pack: () => import("./cli/commands/ship/pack.ts"),
  push: () => import("./cli/commands/ship/push.ts"),
  compile: () => import("./cli/commands/ship/compile.ts"),
  build: () => import("./cli/commands/build.ts"),
  doctor: () => import("./cli/commands/doctor.ts"),
  hook: () => import("./cli/commands/hidden/hook.ts"),
  "host-mcp": () => import("./cli/commands/hidden/host-mcp.ts"),
  "host-memory": () => import("./cli/commands/hidden/host-memory.ts"),
  "run-index": () => import("./cli/commands/hidden/run-index.ts"),
  "run-pdf": () => import("./cli/commands/hidden/run-pdf.ts"),
  "review-abandoned": () => import("./cli/commands/hidden/review-abandoned.ts"),
  "run-search": () => import("./cli/commands/hidden/run-search.ts"),
};

/** These may start a child long after they have started. */
const LONG_LIVED = ["agent", "dev", "eval", "serve", "trigger", "host-mcp"];

const args = process.argv.slice(2);
// One starts for each user and workspace, so it skips the parser of the command line.
if (args[0] === "run-code" && process.send) await (await import("./code/child.ts")).serveCode(process.send);
// An agent that `ab compile` wrote opens its chat unless it is given a command.
if (!Object.hasOwn(COMMANDS, args[0] ?? "") && !["--version", "-v", "help"].includes(args[0] ?? "")) {
  if ((await import("./bundle/archive/embedded.ts")).isCompiledAgent()) args.unshift("agent");
}
// This starts the process again, so whatever was loaded before it would be loaded twice.
if (args[0] === "serve") liftStreamLimit();
if (process.platform !== "linux" && LONG_LIVED.includes(args[0] ?? "")) {
  (await import("./system/executable.ts")).holdExecutable();
}
// A plugin's launcher tells this program from ApacheBench by this line.
if (args[0] === "--version" || args[0] === "-v") console.log(`agent-bundle ${VERSION}`);
else await (await import("./cli/dispatch.ts")).runCommandLine(COMMANDS, args);
process.exit();
