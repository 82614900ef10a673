// Claude Code's command hooks: hooks/hooks.json, and those that a plugin's manifest holds or names.
import { join } from "node:path";
import { isRecord } from "../../wire/json.ts";
import { didYouMean } from "../../wire/text.ts";
import type { Place } from "../diagnostics/codes.ts";
import { COMMAND_HOOKS, statOf } from "../files.ts";
import { type Config, type Path, readConfig, type Table } from "../read/config.ts";
import type { Reader } from "../read/reader.ts";
import type { CommandHook } from "../types.ts";
import { type Plugin, valuesOf } from "./plugin.ts";
import { ownRules } from "./tool-names.ts";
import { COMMAND_EVENTS } from "./vocabulary.ts";

const EVENTS = Object.keys(COMMAND_EVENTS);

/** The events at which a hook keeps something from happening. */
export const GUARD_EVENTS = ["UserPromptSubmit", "PreToolUse", "PermissionRequest"];

/** Claude Code's other events, at which `ab` runs nothing. */
const OTHER_EVENTS = [
  "PostCompact",
  "PostToolBatch",
  "PermissionDenied",
  "StopFailure",
  "UserPromptExpansion",
];

const DEFAULT_TIMEOUT_S = 600;
/** Authors often write milliseconds, and a timer that is too long for 32 bits fires at once. */
const MAX_TIMEOUT_S = 86_400;

/** The file of the plugin's that a command starts with, or hands to an interpreter. */
const SCRIPT = /^(\w[\w.-]* +)?["']?\$\{?CLAUDE_PLUGIN_ROOT\}?["']?\/([\w./@-]+)["']?(?: [^|;&]*)?$/;

/** Names and lists of them are exact, and anything else is a regular expression, which may throw. */
export function matcherOf(matcher = ""): RegExp {
  if (matcher === "" || matcher === "*") return /(?:)/;
  const isList = /^[\w|, -]+$/.test(matcher);
  return new RegExp(isList ? `^(${matcher.trim().replace(/\s*[|,]\s*/g, "|")})$` : matcher);
}

export function readCommandHooks(reader: Reader, plugin?: Plugin): CommandHook[] {
  const files = new Set([COMMAND_HOOKS, ...(plugin?.paths("hooks") ?? [])]);
  const tables = [...files].flatMap((file) => {
    const config = readConfig(reader, file);
    return config ? [{ config, value: config.value as unknown, path: [] as Path }] : [];
  });
  const inline =
    plugin && valuesOf(plugin.config, "hooks").map((held) => ({ ...held, config: plugin.config }));
  return [...tables, ...(inline ?? [])].flatMap(({ config, value, path }) => {
    if (!isRecord(value)) return [];
    if ("hooks" in value && "modules" in value) {
      reader.report(
        "not-carried-over",
        config.at([...path, "modules"], "key"),
        "modules run only in Claude Code",
      );
    }
    if (!("hooks" in value)) return readEvents({ reader, config, plugin }, value, path);
    if (isRecord(value.hooks)) return readEvents({ reader, config, plugin }, value.hooks, [...path, "hooks"]);
    if (Array.isArray(value.hooks) && value.hooks.length === 0) return [];
    reader.report("invalid-value", config.at([...path, "hooks"]), '"hooks" must be an object of events');
    return [];
  });
}

interface Source {
  reader: Reader;
  config: Config;
  plugin?: Plugin;
}

function reportLost(reader: Reader, event: string, place: Place, problem: string, hint?: string): void {
  if (GUARD_EVENTS.includes(event)) {
    reader.report("unrunnable-guard", place, `this ${event} guard cannot run: ${problem}`, hint);
  } else reader.report("not-carried-over", place, `this ${event} hook is left out: ${problem}`, hint);
}

function readEvents(source: Source, events: Table, top: Path): CommandHook[] {
  const { reader, config } = source;
  return Object.entries(events).flatMap(([event, groups]) => {
    if (/^(description$|[$_/])/.test(event)) return [];
    const place = config.at([...top, event], "key");
    if (!EVENTS.includes(event)) {
      const hint = OTHER_EVENTS.includes(event) ? undefined : didYouMean(event, EVENTS);
      const meant = GUARD_EVENTS.find((guard) => hint?.includes(guard));
      reportLost(reader, meant ?? event, place, `ab has no event "${event}"`, hint);
      return [];
    }
    if (!Array.isArray(groups) || !groups.every((group) => Array.isArray(group?.hooks))) {
      reportLost(reader, event, place, 'an event holds a list such as [{"matcher": "Bash", "hooks": […]}]');
      return [];
    }
    return groups.flatMap(({ matcher, hooks }, group) =>
      (hooks as unknown[]).flatMap((entry, index) => {
        const at = config.at([...top, event, group, "hooks", index]);
        const hook = readHook(source, Object(entry), matcher);
        if (typeof hook !== "string") return [{ event, file: at.file, ...hook }];
        reportLost(reader, event, at, hook);
        return [];
      }),
    );
  });
}

/** Gives the problem, if it cannot run. */
function readHook(
  { reader, plugin }: Source,
  entry: Table,
  matcher: unknown,
): Omit<CommandHook, "event" | "file"> | string {
  const { type = "command", command, timeout, onFailure, shell = "bash" } = entry;
  if (type !== "command") return `its type is "${type}", and ab runs only "command"`;
  if (shell !== "bash") return `it is for ${shell}`;
  if (typeof command !== "string" || !command.trim()) return 'it has no "command"';
  const args = Array.isArray(entry.args) ? entry.args.map(String) : undefined;
  const line = [command, ...(args ?? [])].join(" ");
  if (line.includes("${user_config.")) return "it uses ${user_config.…}, for which ab has no value";
  const only = typeof entry.if === "string" ? ownRules(entry.if, plugin?.name) : [];
  if (!only) return `ab has no rule that stands for ${entry.if}`;
  if (matcher != null && typeof matcher !== "string") return "its matcher is not text";
  try {
    matcherOf(matcher ?? undefined);
  } catch {
    return "its matcher is not a regular expression";
  }
  return (
    scriptProblem(reader.root, line) ?? {
      command,
      timeoutMs: 1000 * (Number(timeout) > 0 ? Math.min(Number(timeout), MAX_TIMEOUT_S) : DEFAULT_TIMEOUT_S),
      ...(args && { args }),
      ...(matcher && { matcher }),
      ...(onFailure !== undefined && { failsClosed: onFailure !== "continue" }),
      ...("if" in entry && { only }),
      ...((entry.async === true || entry.asyncRewake === true) && { isAsync: true }),
    }
  );
}

function scriptProblem(root: string, line: string): string | undefined {
  const [, interpreter, file] = SCRIPT.exec(line.trim()) ?? [];
  if (!file) return undefined;
  const stats = statOf(join(root, file));
  if (!stats) return `there is no ${file}`;
  return interpreter || stats.mode & 0o111 ? undefined : `${file} is not executable`;
}
