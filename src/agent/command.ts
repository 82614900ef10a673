// `/name input` at the start of a prompt: the command or skill of that name is filled in, and added to it.

import { resolve } from "node:path";
import { findCommand, typedName } from "../bundle/parts/commands.ts";
import { fillTemplate, type Piece } from "../bundle/template.ts";
import type { Command } from "../bundle/types.ts";
import { zoneOf } from "../sandbox/layout.ts";
import { leadsToFile, realPath } from "../sandbox/paths.ts";
import type { Workspace } from "../sandbox/types.ts";
import { commandText } from "../tools/builtin/skill.ts";
import { type Attachment, type Prompt, textOf } from "../wire/content.ts";
import { Failure } from "../wire/failure.ts";
import { mentionedFiles } from "../wire/mentions.ts";
import { clip } from "../wire/text.ts";
import type { TurnContext } from "./context.ts";
import { variablesOf } from "./pipeline/command-rules.ts";

export interface Started {
  name: string;
  /** The files that it mentions, and that the prompt does not have already. */
  attachments: Attachment[];
  /** Its text, with the output of its inline commands. */
  expand(turn: TurnContext): Promise<string>;
}

/** Undefined if the prompt names none, and so is an ordinary message. */
export async function startCommand(turn: TurnContext, prompt: Prompt): Promise<Started | undefined> {
  const { bundle } = turn.agent;
  const found = prompt[0]?.type === "text" && findCommand(bundle, prompt[0].text);
  if (!found) return undefined;
  const { command, input } = found;
  const variables = variablesOf(turn, command);
  const pieces = await fillTemplate(commandText(bundle, command), { ...command, input, variables });

  const words = pieces.map((piece) => ("text" in piece ? piece.text : " ")).join("");
  const isNew = (path: string): boolean =>
    isFileInSight(turn.workspace, path) &&
    !prompt.some((part) => part.type === "attachment" && part.path === path);
  return {
    name: typedName(command.name),
    attachments: mentionedFiles(words, isNew).map((path) => ({ type: "attachment", path })),
    async expand(running) {
      let text = "";
      for (const piece of pieces) text += await outputOf(running, piece, command);
      return text;
    },
  };
}

/** A path elsewhere stays text, since a refusal would tell a served user that the host has such a file. */
function isFileInSight(workspace: Workspace, path: string): boolean {
  const real = realPath(resolve(workspace.root, path));
  return leadsToFile(real) && !["outside", "hidden"].includes(zoneOf(workspace.layout(), real));
}

/** As in Claude Code, a command that is refused or fails ends the turn before the model is asked. */
async function outputOf(turn: TurnContext, piece: Piece, { name }: Command): Promise<string> {
  if ("text" in piece) return piece.text;
  const refuse = (why: string): never => {
    throw new Failure(
      "COMMAND_FAILED",
      `/${name} needs the output of \`${clip(piece.command, 200)}\`. ${why}`,
    );
  };
  const { tools } = await turn.agent.toolbox(turn.owner, turn.workspace, undefined, turn.options);
  if (!tools.has("bash")) refuse("This agent has no bash.");
  const { runAside } = await import("./pipeline/aside.ts");
  const { result, denial } = await runAside(turn, piece.command, { asks: true });
  if (denial === "user" || denial === "unattended") refuse("It was not approved.");
  const output = textOf(result.content);
  return result.isError ? refuse(output) : output.replace(/^\[No output\.\]$/, "");
}
