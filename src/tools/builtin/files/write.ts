// The two tools that change a file.

import { Type } from "@sinclair/typebox";
import { inspect } from "../../../sandbox/paths.ts";
import type { Workspace } from "../../../sandbox/types.ts";
import { textResult } from "../../../wire/content.ts";
import type { FileChange } from "../../../wire/events.ts";
import { Failure } from "../../../wire/failure.ts";
import { closed } from "../../../wire/schema.ts";
import { counted } from "../../../wire/text.ts";
import type { Assessment } from "../../tool.ts";
import { defineBuiltin, PATH_INPUT } from "../define.ts";
import { readText, replaceFile } from "./files.ts";
import { type Place, reach } from "./place.ts";
import { replaceText } from "./replace-text.ts";

/** A change is stored with its question, so a larger file is approved by the call's arguments alone. */
const MAX_PREVIEW_BYTES = 1024 * 1024;

type Transform = (current: () => string) => string;

/** It never fails: an error would tell the model what a file holds before the call has been allowed. */
function preview(place: Place, transform: Transform): FileChange | undefined {
  try {
    const before = inspect(place.real) && readText(place, MAX_PREVIEW_BYTES);
    return { path: place.shown, before, after: transform(() => before ?? "") };
  } catch {
    return undefined;
  }
}

function assessChange(workspace: Workspace, input: { path: string }, transform: Transform): Assessment {
  const place = reach(workspace, input, input.path, "write");
  return { ...place.assessment, change: preview(place, transform) };
}

async function change(workspace: Workspace, input: { path: string }, transform: Transform): Promise<Place> {
  const place = reach(workspace, input, input.path, "write");
  // A running sandbox covers the file that is there now, and would not cover the one that replaces it.
  if (place.assessment.risk === "high") {
    await workspace.stopCommands(`Running processes were stopped before ${place.shown} was changed.`);
  }
  const text = transform(() => readText(place));
  const { maxFileBytes = Number.POSITIVE_INFINITY } = workspace.policies.sandbox;
  if (Buffer.byteLength(text) > maxFileBytes) {
    throw new Failure("FILE", `${place.shown} would be larger than maxFileBytes, ${maxFileBytes}.`);
  }
  await workspace.reserve(Buffer.byteLength(text) - (inspect(place.real)?.size ?? 0));
  replaceFile(place, text);
  return place;
}

export const write = defineBuiltin({
  name: "write",
  description: "Create a file, with its folders, or replace one whole. Use edit to change a part of a file.",
  input: closed({ path: PATH_INPUT, content: Type.String() }),
  assess: (input, { workspace }) => assessChange(workspace, input, () => input.content),
  async run(input, { workspace }) {
    const { shown } = await change(workspace, input, () => input.content);
    return textResult(`Wrote ${Buffer.byteLength(input.content)} bytes to ${shown}.`);
  },
});

export const edit = defineBuiltin({
  name: "edit",
  description: "Replace exact text in a file. `old` must occur once, unless `all` is set.",
  input: closed({
    path: PATH_INPUT,
    old: Type.String({ minLength: 1, description: "The text to replace, without line numbers" }),
    new: Type.String({ description: "What to put in its place" }),
    all: Type.Optional(Type.Boolean({ description: "Replace every occurrence" })),
  }),
  assess: (input, { workspace }) =>
    assessChange(workspace, input, (current) => replaceText(current(), input).text),
  async run(input, { workspace }) {
    let count = 0;
    const { shown } = await change(workspace, input, (current) => {
      const replaced = replaceText(current(), input);
      count = replaced.count;
      return replaced.text;
    });
    return textResult(`Replaced ${counted(count, "occurrence")} in ${shown}.`);
  },
});
