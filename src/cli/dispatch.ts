// From a command line to the command that it names, and from what that throws to an exit status.

import { basename } from "node:path";
import type { CommandDef } from "citty";
import { namesIn } from "../bundle/files.ts";
import { shownPath } from "../bundle/remote/shown.ts";
import { handoverFolder } from "../sandbox/guard/unreviewed.ts";
import { abHome } from "../system/environment.ts";
import { VERSION } from "../system/self.ts";
import { describeError, isFailure } from "../wire/failure.ts";
import { mapValues } from "../wire/json.ts";
import { didYouMean } from "../wire/text.ts";
import type { Command } from "./command.ts";
import { usageError } from "./flags.ts";
import { isTerminal, log, print, tell } from "./output.ts";

export type CommandFiles = Record<string, () => Promise<{ default: Command }>>;

export async function runCommandLine(commands: CommandFiles, args: string[]): Promise<void> {
  const root: Command = {
    meta: { name: "ab", version: VERSION, description: "Validate, run, serve and inspect an agent bundle" },
    subCommands: mapValues(commands, (load) => async () => (await load()).default),
  };
  try {
    await dispatch(root, ["ab"], args);
  } catch (error) {
    log("error", describeError(error));
    if (process.env.AB_DEBUG && error instanceof Error) tell(error.stack ?? "");
    process.exitCode = isFailure(error, "USAGE") ? 2 : 1;
  }
}

/** Finishes the reviews of a killed `ab`. It comes first, since what was planted may be a part of the bundle. */
async function catchUp(home: string): Promise<void> {
  if (namesIn(handoverFolder(home)).length === 0) return;
  const { reviewAbandoned, takeAbandonedReports } = await import("../sandbox/guard/abandoned.ts");
  await reviewAbandoned(home);
  for (const report of takeAbandonedReports(home)) log("warn", report);
}

function compiledNote(): string {
  const name = basename(process.execPath);
  return `${name} is ab with a bundle built in. Alone it runs \`ab agent\`, and \`${name} help\` lists the other commands.`;
}

async function dispatch(command: Command, path: string[], args: string[]): Promise<void> {
  const group = command.subCommands;
  const [name = "", ...rest] = args;
  const child = group && Object.hasOwn(group, name) ? group[name] : undefined;
  if (child) return dispatch(typeof child === "function" ? await child() : child, [...path, name], rest);

  const flags = args.slice(0, args.includes("--") ? args.indexOf("--") : undefined);
  const isOnlyGroup = group && !command.run;
  if (flags.includes("--help") || flags.includes("-h") || (isOnlyGroup && ["", "help"].includes(name))) {
    const { renderUsage } = await import("citty");
    const usage = await renderUsage({ ...command, run: undefined } as CommandDef, {
      meta: { name: path.slice(0, -1).join(" "), version: VERSION },
    });
    print(isTerminal(1) && !process.env.NO_COLOR ? usage : Bun.stripANSI(usage));
    if ((await import("../bundle/archive/embedded.ts")).isCompiledAgent()) print(compiledNote());
    return;
  }
  if (isOnlyGroup) {
    const hint = didYouMean(name, Object.keys(group)) ?? `\`${path.join(" ")} --help\` lists the commands.`;
    throw usageError(`unknown command "${shownPath(name)}"`, hint);
  }
  if (!command.meta.hidden) await catchUp(abHome(process.env));
  await command.run?.(args);
}
