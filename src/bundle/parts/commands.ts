// Prompts that a user starts with `/name`: commands/<name>.md, and skills.

import { didYouMean } from "../../wire/text.ts";
import { BUNDLE_FILES } from "../files.ts";
import { GUARD_EVENTS } from "../plugin/hooks.ts";
import type { Plugin } from "../plugin/plugin.ts";
import { listField, ownRules, reportLostTools } from "../plugin/tool-names.ts";
import { readDocuments } from "../read/documents.ts";
import { type Document, textField } from "../read/frontmatter.ts";
import { firstLine } from "../read/markdown.ts";
import type { Reader } from "../read/reader.ts";
import type { Command, ResolvedBundle } from "../types.ts";

/** Keys that change how Claude Code runs the prompt. */
const LEFT_OUT = ["model", "effort", "context", "agent", "hooks", "disallowed-tools"];

export function readCommands(reader: Reader, plugin?: Plugin): Command[] {
  const commands = new Map<string, Command>();
  const places = plugin?.paths("commands") ?? [BUNDLE_FILES.COMMANDS_DIR];
  for (const { name: path, file, document } of readDocuments(reader, places)) {
    const name = typedName(path);
    const rival = commands.get(name);
    if (rival) reader.report("shadowed-file", { file }, `this is ignored, because ${rival.file} is /${name}`);
    else {
      const description =
        textField(reader, document, "description") ?? firstLine(document.text.slice(document.bodyStart));
      const fields = { ...argumentFields(document), ...runFields(reader, document, plugin) };
      const reach = plugin && { modelInvocable: isModelInvocable(document) };
      commands.set(name, { name, description, file, ...fields, ...reach });
    }
  }
  return [...commands.values()];
}

export const USER_ONLY = "disable-model-invocation";

export const isModelInvocable = ({ fields }: Document): boolean =>
  /^(false|no|off|0)$/i.test(String(fields[USER_ONLY] ?? false));

export function argumentFields({ fields }: Document): Pick<Command, "argumentHint" | "argumentNames"> {
  // YAML takes an unquoted `[file]` for a list.
  const hint = fields["argument-hint"];
  const argumentHint = Array.isArray(hint) ? `[${hint.join(", ")}]` : typeof hint === "string" && hint;
  const written = typeof fields.arguments === "string" ? fields.arguments.split(/[\s,]+/) : fields.arguments;
  const argumentNames = Array.isArray(written) && written.map((name) => String(name?.name ?? name));
  return { ...(argumentHint && { argumentHint }), ...(argumentNames && { argumentNames }) };
}

/** Reads `allowed-tools`, and reports the keys that have no effect here. */
export function runFields(reader: Reader, document: Document, plugin?: Plugin): Pick<Command, "allow"> {
  const { fields, at } = document;
  for (const key of LEFT_OUT.filter((name) => fields[name] && fields[name] !== "inherit")) {
    const isGuard =
      key === "disallowed-tools" ||
      (key === "hooks" && GUARD_EVENTS.some((name) => name in Object(fields.hooks)));
    const kind = isGuard ? "unrunnable-guard" : "not-carried-over";
    reader.report(kind, at(key, "key"), `"${key}" has an effect here only in Claude Code`);
  }
  const written = listField(reader, document, "allowed-tools") ?? [];
  const lost = written.filter((rule) => !ownRules(rule, plugin?.name));
  reportLostTools(reader, at("allowed-tools"), lost);
  const allow = [...new Set(written.flatMap((rule) => ownRules(rule, plugin?.name) ?? []))];
  return allow.length > 0 ? { allow } : {};
}

type Startable = Pick<ResolvedBundle, "commands" | "skills" | "plugin">;

/** A skill wins over a command of its name, as in Claude Code. */
export function userCommands({ commands, skills }: Startable): Command[] {
  const names = new Set(skills.map(({ name }) => name));
  return [...commands.filter(({ name }) => !names.has(name)), ...skills];
}

export const typedName = (name: string): string => name.replace(/[\s/]/g, "-");

/** Its other name, which no command of the chat's own can have. */
export const qualified = ({ plugin }: Startable, name: string): string =>
  typedName(`${plugin ?? "skill"}:${name}`);

/** For a line that starts no command, but nearly does: a warning that names the likely one. */
export function misspeltCommand(bundle: Startable, line: string): string | undefined {
  const typed = /^\/[^\s/]+(?!\S)/.exec(line)?.[0];
  if (!typed || findCommand(bundle, line)) return undefined;
  const names = userCommands(bundle).map(({ name }) => `/${typedName(name)}`);
  const hint = didYouMean(typed, names);
  return hint && `there is no command ${typed}, so the prompt is sent as it is (${hint})`;
}

/** What a line such as `/fix 12` starts, if anything. A plugin's name may come first, as in `/tools:fix`. */
export function findCommand(
  bundle: Startable,
  line: string,
): { command: Command; input: string } | undefined {
  const [, typed, input = ""] = /^\/(\S+)(?:\s+(.*))?$/s.exec(line) ?? [];
  if (!typed) return undefined;
  const command = userCommands(bundle).find(({ name }) =>
    [typedName(name), qualified(bundle, name)].includes(typed),
  );
  return command && { command, input: input.trim() };
}
