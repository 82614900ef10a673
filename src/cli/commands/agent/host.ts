// `ab agent --host`: runs Claude Code or Codex with the bundle attached for that run.

import { join, resolve } from "node:path";
import type { ResolvedBundle } from "../../../bundle/types.ts";
import { type Launch, launchHost } from "../../../hosts/launch.ts";
import { installPlugin } from "../../../hosts/plugin/install.ts";
import { type Attachment, policyOf } from "../../../hosts/plugin/plugin.ts";
import { gapsOf } from "../../../hosts/plugin/readme.ts";
import { readSetbacks, type Setback } from "../../../hosts/setbacks.ts";
import { findProject } from "../../../sandbox/workspaces.ts";
import { adoptProcess, spawnChild, temporary } from "../../../system/children.ts";
import { abHome } from "../../../system/environment.ts";
import { newId } from "../../../system/ids.ts";
import type { HostName } from "../../../wire/hooks.ts";
import { usageError } from "../../flags.ts";
import { isTerminal, log } from "../../output.ts";
import { operatorFiles, operatorPolicy } from "../../runtime.ts";
import { networkGrants } from "../../settings/network-settings.ts";
import type { RunValues } from "../../settings/run-flags.ts";
import { readPrompt } from "./prompt.ts";
import { EXIT, warnDenied } from "./run-once.ts";

type HostFlags = RunValues & {
  /** Makes the run headless. */
  prompt?: string;
  "host-args": string[];
  "output-format": string;
  "project-instructions": boolean;
  continue: boolean;
  resume?: string;
};

const GUARANTEES = ["max-turns", "max-tokens", "max-cost", "timeout", "output-schema"] as const;

function attachmentOf(flags: HostFlags): Attachment {
  const { store, "env-file": envFile } = flags;
  return {
    project: findProject(flags.project ?? "."),
    operator: operatorPolicy(flags),
    home: abHome(process.env),
    // The host starts our processes in folders of its own choice.
    store: store && !store.includes("://") ? resolve(store) : store,
    envFile: envFile && resolve(envFile),
    allowEnv: flags["allow-env"],
    allowNet: networkGrants(flags).allowed,
    hide: operatorFiles(flags),
  };
}

/** The host has a model and sessions of its own. */
function checkFlags(host: HostName, flags: HostFlags): void {
  const hint = `Arguments after -- go to ${host} itself.`;
  const given = {
    "--continue": flags.continue,
    "--resume": flags.resume,
    "--project-instructions": flags["project-instructions"],
    "--output-format": flags["output-format"] !== "text",
  };
  const [flag] = Object.entries(given).find(([, value]) => value) ?? [];
  if (flag) throw usageError(`${flag} does not apply with --host`, hint);
  // A script that counts on one of these must not run without it.
  const unsupported = GUARANTEES.find((name) => flags[name] !== undefined);
  if (unsupported) throw usageError(`--${unsupported} does not apply with --host`, hint);
  // These may come from config.toml, so they are no mistake.
  if (flags.model || flags["base-url"] || flags.effort || flags["fallback-model"].length > 0)
    log("warn", `ab's model settings do not apply with --host. ${hint}`);
  if (flags.publish.length > 0)
    log("warn", "--publish does not apply with --host, which runs commands its own way.");
}

async function run({ argv, env, cwd }: Launch, prompt?: string): Promise<number> {
  const options = { cwd, env, stdout: "inherit", stderr: "inherit" } as const;
  // A chat has to stay in the terminal's own process group, where Ctrl-C reaches it directly.
  const child = prompt
    ? spawnChild(argv, { ...options, stdin: new Blob([prompt]) })
    : Bun.spawn(argv, { ...options, stdin: "inherit" });
  if (!prompt) adoptProcess(child.pid, child.exited);
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => (prompt || signal !== "SIGINT") && child.kill(signal));
  }
  return await child.exited;
}

/** Gives the status that `ab agent -p` would end with. */
function report(setbacks: Setback[]): number {
  for (const setback of setbacks) {
    if ("failure" in setback) log("error", setback.failure);
    else warnDenied(setback);
  }
  if (setbacks.some((setback) => "failure" in setback)) return EXIT.failed;
  return setbacks.length > 0 ? EXIT.denied : EXIT.done;
}

/** Gives the exit status. */
export async function runInHost(host: HostName, bundle: ResolvedBundle, flags: HostFlags): Promise<number> {
  checkFlags(host, flags);
  const headless = flags.prompt !== undefined || !isTerminal(0);
  const prompt = headless ? await readPrompt(flags.prompt) : undefined;
  const attachment = attachmentOf(flags);
  const dir = join(attachment.home, "hosts", "runs", newId("run"));
  if (headless) attachment.setbacksFile = join(dir, "setbacks.jsonl");
  const removePlugin = temporary(dir);
  try {
    const plugin = installPlugin({ host, bundle, dir, attachment });
    for (const notice of [...policyOf(plugin).notices, ...gapsOf(bundle, plugin)]) log("warn", notice);
    const launch = await launchHost({ dir, env: process.env, log, headless, hostArgs: flags["host-args"] });
    let hasUndone = false;
    const status = await run(launch, prompt).finally(async () => (hasUndone = await launch.cleanUp()));
    const ownStatus = report(readSetbacks(attachment));
    return status || ownStatus || (headless && hasUndone ? EXIT.denied : EXIT.done);
  } finally {
    removePlugin();
  }
}
