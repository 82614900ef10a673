import type { FileStore } from "../../../store/files.ts";
import { textResult } from "../../../wire/content.ts";
import { closed } from "../../../wire/schema.ts";
import type { Tool, ToolContext } from "../../tool.ts";
import { defineBuiltin, PATH_INPUT } from "../define.ts";
import { type Reached, reach } from "./place.ts";
import { mustExist } from "./search/searcher.ts";
import { describeFile, openSnapshot, refuseIfGuarded, refuseIfLarge } from "./transfer.ts";

function reachToSend(input: { path: string }, { workspace }: ToolContext): Reached {
  const place = reach(workspace, input, input.path, "read");
  refuseIfGuarded(place.layout, place, input.path);
  return place;
}

function* until(signal: AbortSignal, chunks: Iterable<Buffer>): Generator<Buffer> {
  for (const chunk of chunks) {
    signal.throwIfAborted();
    yield chunk;
  }
}

export const sendFileTool = (files: FileStore, bundle: string): Tool =>
  defineBuiltin({
    name: "send_file",
    description: "Give the user a file to download.",
    input: closed({ path: PATH_INPUT }),
    // A skill's file needs no approval to be read, but to hand it out is an action.
    assess: (input, context) => ({ ...reachToSend(input, context).assessment, risk: "low" }),
    async run(input, context) {
      const { workspace, user, sessionId, signal } = context;
      const place = reachToSend(input, context);
      await mustExist(place, context);
      using snapshot = openSnapshot(place);
      refuseIfLarge(place.shown, snapshot.size);
      const file = describeFile(workspace, place.real, snapshot.size);
      const entry = { ...file, user, bundle, sessionId, kind: "sent" as const };
      const { id } = await files.add(entry, until(signal, snapshot.chunks()), workspace.uploads.maxBytes);
      context.onSent?.({ id, ...file }, place.shown);
      return textResult(`Sent ${file.path} (${file.size} bytes) to the user.`);
    },
  });
