// Turns the files that come with a prompt into its content. The model is given what `read` would give it.
import { extname, join } from "node:path";
import { inspect } from "../../sandbox/paths.ts";
import { pageCountOf } from "../../tools/builtin/files/documents.ts";
import { readIfPresent } from "../../tools/builtin/files/files.ts";
import { mayHoldSecrets, type Reached, reach, showPath } from "../../tools/builtin/files/place.ts";
import { read } from "../../tools/builtin/files/read.ts";
import { describeFile, refused } from "../../tools/builtin/files/transfer.ts";
import type { Tool, ToolContext } from "../../tools/tool.ts";
import { type Attachment, type FilePart, type Prompt, textOf, type UserContent } from "../../wire/content.ts";
import { Failure, isFailure } from "../../wire/failure.ts";
import { MAX_ATTACHMENTS } from "../../wire/files.ts";
import { clip, estimateTokens } from "../../wire/text.ts";
import type { TurnContext } from "../context.ts";
import { callTool } from "../pipeline/pipeline.ts";
import { refuseIfRuled } from "./access.ts";
import { upload } from "./uploads.ts";

/** The share of the model's context that the text of one message's files may take. */
const CONTEXT_SHARE = 1 / 4;
/** Of the PDFs that one message holds whole. They are stored with it, and sent with every later request. */
const MAX_PDF_BYTES = 10 * 1024 * 1024;

export type AttachingTurn = Pick<
  TurnContext,
  "agent" | "owner" | "workspace" | "signal" | "span" | "isUnstored"
>;

/** Fails, with a code such as `FILE_REFUSED` or `FILE_NOT_FOUND`, if any one file cannot be attached. */
export async function attachFiles(turn: AttachingTurn, prompt: Prompt): Promise<UserContent> {
  if (prompt.filter(({ type }) => type === "attachment").length > MAX_ATTACHMENTS) {
    throw new Failure("TOO_LARGE", `A message may have ${MAX_ATTACHMENTS} files attached.`);
  }
  const room = { tokens: turn.agent.model().contextWindow() * CONTEXT_SHARE, pdfBytes: MAX_PDF_BYTES };
  const taken = new Set<string>();
  const content: UserContent = [];
  for (const part of prompt) {
    if (part.type !== "attachment") content.push(part);
    else content.push(...(await contentOf(turn, await land(turn, part, taken), room)));
  }
  return content;
}

/** Gives the path for `read`. An upload is meant before a project's file of the same name. */
async function land(turn: AttachingTurn, attachment: Attachment, taken: Set<string>): Promise<string> {
  const { path, source, isRepeated } = attachment;
  const { root, uploads } = turn.workspace;
  const uploaded = join(uploads.folder, path);
  if (!source) return uploads.folder !== root && inspect(uploaded) ? uploaded : path;
  if (isRepeated && inspect(uploaded)) return uploaded;
  const name = freeName(path, taken);
  taken.add(name);
  await upload(turn, name, source, { isPassing: turn.isUnstored });
  return join(uploads.folder, name);
}

/** A second `a.csv` in one message is `a-2.csv`. */
export function freeName(path: string, taken: Set<string>): string {
  const extension = extname(path);
  const stem = path.slice(0, path.length - extension.length);
  let name = path;
  for (let copy = 2; taken.has(name); copy++) name = `${stem}-${copy}${extension}`;
  return name;
}

function reachToAttach(turn: AttachingTurn, input: { path: string }): Reached {
  const path = clip(showPath(turn.workspace.root, input.path), 200);
  try {
    const place = reach(turn.workspace, input, input.path, "read");
    if (mayHoldSecrets(place)) throw refused(path, "may hold secrets");
    refuseIfRuled(turn, "read", place.assessment, path);
    if (inspect(place.real)?.isFile()) return place;
    throw new Failure("FILE_NOT_FOUND", `There is no file ${path} to attach.`);
  } catch (error) {
    throw isFailure(error, "PATH") ? refused(path, "is not part of the workspace") : error;
  }
}

async function contentOf(
  turn: AttachingTurn,
  path: string,
  room: { tokens: number; pdfBytes: number },
): Promise<UserContent> {
  const { agent, owner, workspace, signal, span } = turn;
  let place = reachToAttach(turn, { path });
  // A `tool/before` hook may name another file.
  const reader: Tool<{ path: string }> = {
    ...read,
    assess(input) {
      place = reachToAttach(turn, input);
      return place.assessment;
    },
  };
  const context: ToolContext = {
    ...owner,
    callId: "attachment",
    workspace,
    signal,
    progress() {},
    ask: async () => undefined,
  };
  const { policy, hooks } = agent;
  const { result, denial, hasHookFailed } = await callTool(reader, { path }, context, {
    policy,
    hooks,
    span,
  });
  const text = textOf(result.content);
  if (denial || hasHookFailed) throw refused(place.shown, `cannot be attached. ${text.replace(/\.$/, "")}`);

  const info = describeFile(workspace, place.real, inspect(place.real)?.size ?? 0);
  const file: FilePart = { type: "file", ...info, location: place.shown };
  if (estimateTokens(text) <= room.tokens) {
    room.tokens -= estimateTokens(text);
    file.text = text || undefined;
  }
  // A `tool/after` hook has seen only text, so the pages themselves would get past it.
  const pages = !hooks.has("tool/after") && pageCountOf(text);
  const bytes = pages && info.size <= room.pdfBytes && readIfPresent(place, room.pdfBytes);
  if (pages && bytes) {
    room.pdfBytes -= bytes.length;
    file.pdf = { pages, data: bytes.toBase64() };
  }
  return [file, ...result.content.filter(({ type }) => type === "image")];
}
