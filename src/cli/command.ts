import type { ArgDef, ArgsDef, CommandMeta } from "citty";
import { mapValues } from "../wire/json.ts";
import { type Flag, type Flags, isPositional, readFlags, type Values } from "./flags.ts";
import { settingSource } from "./settings/settings.ts";

export type Commands = Record<string, Command | (() => Promise<Command>)>;

/** citty writes the help from `meta`, `args` and `subCommands`. */
export interface Command {
  meta: CommandMeta;
  args?: ArgsDef;
  subCommands?: Commands;
  run?(args: string[]): unknown;
}

interface Definition<F extends Flags> {
  name: string;
  description: string;
  /** For commands that only `ab` itself runs. */
  hidden?: boolean;
  flags: F;
  /** The process ends when this settles, with `process.exitCode`. A `Failure` is printed as an error. */
  run(values: Values<F>): void | Promise<void>;
}

export function command<const F extends Flags>({ flags, run, ...meta }: Definition<F>): Command {
  return {
    meta,
    args: mapValues(flags, forHelp),
    run(args) {
      const values = readFlags(flags, args, settingSource());
      // The file can hold settings as well as keys.
      const envFile = values["env-file"] as string | undefined;
      return run(envFile ? readFlags(flags, args, settingSource(envFile)) : values);
    },
  };
}

function forHelp(flag: Flag): ArgDef {
  const description = flag.default === undefined ? flag.description : `${flag.description} (${flag.default})`;
  if (isPositional(flag)) return { type: "positional", description, required: flag.required ?? false };
  if (flag.type === "boolean") return { type: "boolean", description, alias: flag.alias };
  const valueHint = flag.valueHint ?? flag.options?.join("|") ?? (flag.type === "number" ? "n" : undefined);
  return { type: "string", description, alias: flag.alias, valueHint };
}
