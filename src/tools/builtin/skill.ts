import { realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Type } from "@sinclair/typebox";
import { isWithin } from "../../bundle/files.ts";
import { qualified } from "../../bundle/parts/commands.ts";
import { readSkill } from "../../bundle/parts/skills.ts";
import {
  fillTemplate,
  fillVariables,
  hasInlineCommands,
  pathVariables,
  RUN_THEM,
  readBody,
  SANDBOX_DATA,
} from "../../bundle/template.ts";
import type { Command, ResolvedBundle, Skill } from "../../bundle/types.ts";
import { textResult } from "../../wire/content.ts";
import { didYouMean } from "../../wire/text.ts";
import type { Tool } from "../tool.ts";
import { defineBuiltin } from "./define.ts";
import { read } from "./files/read.ts";

const ARGUMENTS = {
  args: Type.Optional(Type.String({ description: "What a user would type after its name" })),
};

/** Its folder is named, because the workspace is elsewhere. */
const headingOf = (root: string, { name, file }: Command): string =>
  `The skill "${name}". Its relative paths start from ${dirname(join(root, file))}\n\n`;

export const skillText = (root: string, skill: Skill): string =>
  headingOf(root, skill) + readSkill(root, skill);

/** What a user starts with `/name`, with its placeholders as written. */
export function commandText({ root, commands, originalRoot }: ResolvedBundle, command: Command): string {
  return (
    (commands.includes(command) ? "" : headingOf(root, command)) +
    readBody(originalRoot?.(command.file) ?? root, command)
  );
}

/** A skill's other files go through `read`, with its limits and its care for secrets. */
export function skillTool(bundle: ResolvedBundle, skills: Skill[]): Tool {
  const { root, plugin } = bundle;

  /** A plugin's prompts say `/plugin:name`. */
  const lookUp = (name: string): Skill | undefined =>
    skills.find((each) => each.name === name) ??
    skills.find(
      (each) => plugin && [each.name, qualified(bundle, each.name)].includes(name.replace(/^\//, "")),
    );

  function find(name: string): Skill {
    const skill = lookUp(name);
    if (skill) return skill;
    const names = skills.map((candidate) => candidate.name);
    throw new Error(
      `There is no skill named "${name}"; ${didYouMean(name, names) ?? "see the list of skills."}`,
    );
  }

  function locate(name: string, file: string): { path: string } {
    const folder = realpathSync(dirname(join(root, find(name).file)));
    const path = resolve(folder, file);
    if (!isWithin(folder, path)) throw new Error(`${file} is outside the skill's folder.`);
    return { path };
  }

  return defineBuiltin({
    name: "skill",
    description: "Read a skill's instructions, or one of the other files in its folder.",
    input: Type.Object({
      name: Type.String(),
      file: Type.Optional(Type.String({ description: "A path relative to the skill's folder" })),
      // Claude Code's tool has this, and only its plugins count on it.
      ...((plugin && ARGUMENTS) as typeof ARGUMENTS),
    }),
    parallel: true,
    async assess({ name, file }, context) {
      const reading = file ? await read.assess(locate(name, file), context) : undefined;
      return {
        risk: reading?.risk === "high" ? "high" : "none",
        reason: reading?.reason,
        subjects: [lookUp(name)?.name ?? name],
      };
    },
    async run({ name, file, args }, context) {
      if (file) return read.run(locate(name, file), context);
      const skill = find(name);
      const variables = {
        ...pathVariables(root, skill),
        CLAUDE_PROJECT_DIR: context.workspace.root,
        CLAUDE_SESSION_ID: context.sessionId,
        CLAUDE_PLUGIN_DATA: SANDBOX_DATA,
      };
      const written = commandText(bundle, skill);
      const text =
        plugin && (args || bundle.commands.includes(skill))
          ? (await fillTemplate(written, { ...skill, input: args ?? "", variables }))
              .map((piece) => ("text" in piece ? piece.text : `\`\`\`!\n${piece.command}\n\`\`\``))
              .join("")
          : fillVariables(written, variables);
      // Reading a skill is no action, so what it has to run goes through the model's own, approved calls.
      return textResult(hasInlineCommands(text) ? `${text}\n\n${RUN_THEM}` : text);
    },
  });
}
