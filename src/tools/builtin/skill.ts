import { realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Type } from "@sinclair/typebox";
import { isWithin } from "../../bundle/files.ts";
import { readSkill } from "../../bundle/parts/skills.ts";
import type { Skill } from "../../bundle/types.ts";
import { textResult } from "../../wire/content.ts";
import { didYouMean } from "../../wire/text.ts";
import type { Tool } from "../tool.ts";
import { defineBuiltin } from "./define.ts";
import { read } from "./files/read.ts";

/** A skill as the model reads it. Its folder is named, because the workspace is elsewhere. */
export function skillText(root: string, skill: Skill): string {
  const folder = dirname(join(root, skill.file));
  return `The skill "${skill.name}". Its relative paths start from ${folder}\n\n${readSkill(root, skill)}`;
}

/** A skill that a user has started, with their words in place of `$ARGUMENTS`, or else after it. */
export function invokeSkill(root: string, skill: Skill, input: string): string {
  const pieces = skillText(root, skill).split("$ARGUMENTS");
  return pieces.length > 1 ? pieces.join(input) : `${pieces[0]}\n\n${input}`.trimEnd();
}

/** A skill's other files go through `read`, with its limits and its care for secrets. */
export function skillTool(root: string, skills: Skill[]): Tool {
  function find(name: string): Skill {
    const skill = skills.find((candidate) => candidate.name === name);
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
    }),
    parallel: true,
    async assess({ name, file }, context) {
      const reading = file ? await read.assess(locate(name, file), context) : undefined;
      return { risk: reading?.risk === "high" ? "high" : "none", reason: reading?.reason, subjects: [name] };
    },
    async run({ name, file }, context) {
      return file ? read.run(locate(name, file), context) : textResult(skillText(root, find(name)));
    },
  });
}
