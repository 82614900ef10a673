// One conversation's commands. Its sandbox lives only as long as something runs in it.
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { SandboxPolicy } from "../bundle/types.ts";
import { baseEnvironment, type Environment } from "../system/environment.ts";
import { describeError, Failure } from "../wire/failure.ts";
import { withBubblewrap } from "./bubblewrap.ts";
import { setUpGit } from "./git.ts";
import { inspect } from "./paths.ts";
import { hasPlanted, setAsidePlanted } from "./planted.ts";
import { removeFolder } from "./remove.ts";
import { type Shell, startShell } from "./shell.ts";
import type { Survey, Surveyor } from "./survey.ts";
import { findToolchains } from "./toolchains.ts";
import type { CommandOptions, CommandOutcome, Layout } from "./types.ts";

const DEFAULT_TIMEOUT_MS = 120_000;
const DEFAULT_MAX_RUN_MS = 600_000;
const WATCH_MS = 25;

export interface RunnerOptions {
  layout(): Layout;
  takeSurvey: Surveyor;
  policy: SandboxPolicy;
  isSandboxed: boolean;
  /** Whether the workspace is a folder that the operator named. */
  isProject: boolean;
  env: Environment;
  /** AB_HOME. */
  home: string;
  userHome: string;
  skillsFolder: string;
  warn(message: string): void;
}

export interface Runner {
  run(command: string, options: CommandOptions): Promise<CommandOutcome>;
  /** Kills whatever runs. The reason is reported with the running command, or else with the next. */
  stop(reason: string): Promise<void>;
  close(reason: string): Promise<void>;
}

interface Live {
  shell: Shell;
  /** Whether the sandbox still covers the files that it should. */
  isCurrent(): Promise<boolean>;
  /** Settles when the shell has ended and the workspace has been checked. */
  finished: Promise<void>;
}

const fingerprint = (survey: Survey): string =>
  JSON.stringify([[...survey.hidden], [...survey.protected], survey.inGit.map((path) => inspect(path)?.ino)]);

function requireProcessLimit({ policy, isSandboxed }: RunnerOptions): void {
  if (policy.maxProcessCount === undefined || (isSandboxed && process.getuid?.() !== 0)) return;
  const where = isSandboxed ? "for root" : "without a sandbox";
  throw new Failure(
    "SANDBOX",
    `The command was not run, because maxProcessCount cannot be enforced ${where}.`,
    {
      hint: "Run `ab` as an ordinary user with a sandbox, or remove the limit from policies/sandbox.json.",
    },
  );
}

function sandboxEnvironment({ env, policy }: RunnerOptions): Record<string, string> {
  // A proxy's address may hold a password.
  const kept = Object.entries(baseEnvironment(env)).filter(
    ([name]) => policy.network || !/_proxy$/i.test(name),
  );
  return { ...Object.fromEntries(kept), HOME: "/tmp", TMPDIR: "/tmp" };
}

export function createRunner(options: RunnerOptions): Runner {
  const { policy, takeSurvey } = options;
  const toolchains = findToolchains(options.userHome, options.env.PATH);
  const notes: string[] = [];
  let temporary: string | undefined;
  let live: Live | undefined;
  let queue: Promise<unknown> = Promise.resolve();
  let isClosed = false;

  function startPlain(): Live {
    const env = baseEnvironment(options.env);
    const shell = startShell({ wrapper: [], fds: [], cwd: options.layout().root, env, policy });
    return { shell, isCurrent: async () => true, finished: shell.ended };
  }

  async function startConfined(): Promise<Live> {
    const layout = options.layout();
    if (!temporary) {
      temporary = mkdtempSync(join(tmpdir(), "ab-sandbox-"));
      // In a private workspace it is not the operator who commits.
      await setUpGit(temporary, layout.root, options.isProject ? baseEnvironment(options.env) : undefined);
    }
    const survey = await takeSurvey(layout);
    const env = { ...sandboxEnvironment(options), ...toolchains.variables };
    const shell = withBubblewrap(
      { ...options, layout, survey, temporary, network: policy.network, toolchains: toolchains.paths },
      (wrapper, fds) => startShell({ wrapper, fds, cwd: "/", env, policy }),
    );
    const covered = fingerprint(survey);
    const watch = setInterval(() => hasPlanted(layout, survey) && shell.kill(), WATCH_MS);

    async function finish(): Promise<void> {
      await shell.ended;
      clearInterval(watch);
      // Skills outside the workspace were read-only, so nothing can have been planted in them.
      const surveyWritable = (): Promise<Survey> => takeSurvey({ ...layout, skills: [] });
      for (const note of await setAsidePlanted(layout.root, options.home, survey, surveyWritable))
        report(note);
    }

    return {
      shell,
      isCurrent: async () => fingerprint(await takeSurvey(options.layout())) === covered,
      finished: finish().catch((error) =>
        report(`Protected files could not be checked: ${describeError(error)}`),
      ),
    };
  }

  function report(note: string): void {
    notes.push(note);
    options.warn(note);
  }

  async function stop(reason?: string): Promise<void> {
    if (live && reason) notes.push(reason);
    live?.shell.kill();
    await live?.finished;
  }

  async function stopIfOutdated(): Promise<void> {
    if (!live || (await live.isCurrent())) return;
    await stop("Background processes were stopped, because a protected or secret file changed.");
  }

  async function ready(): Promise<Shell> {
    await stopIfOutdated();
    if (live) return live.shell;
    const started = options.isSandboxed ? await startConfined() : startPlain();
    live = { ...started, finished: started.finished.finally(() => (live = undefined)) };
    return started.shell;
  }

  async function execute(
    command: string,
    { timeoutMs, signal, onOutput }: CommandOptions,
  ): Promise<CommandOutcome> {
    requireProcessLimit(options);
    const shell = await ready();
    const limit = Math.min(timeoutMs ?? DEFAULT_TIMEOUT_MS, policy.maxRunMs ?? DEFAULT_MAX_RUN_MS);
    const deadline = setTimeout(
      () => stop(`The command was stopped at its time limit of ${limit} ms.`),
      limit,
    );
    const interrupt = (): Promise<void> => stop("The command was interrupted.");
    signal.addEventListener("abort", interrupt);
    const ending = signal.aborted || isClosed ? undefined : await shell.run(command, onOutput);
    clearTimeout(deadline);
    signal.removeEventListener("abort", interrupt);
    await (ending?.isBusy ? stopIfOutdated() : stop());
    return { code: ending?.code, notes: notes.splice(0) };
  }

  return {
    run(command, commandOptions) {
      const outcome = queue.then(() => execute(command, commandOptions));
      queue = Promise.allSettled([outcome]).then(() => undefined);
      return outcome;
    },
    stop,
    async close(reason) {
      isClosed = true;
      await stop(reason);
      await queue;
      if (temporary) await removeFolder(temporary);
    },
  };
}
