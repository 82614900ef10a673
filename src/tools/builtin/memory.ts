import { Type } from "@sinclair/typebox";
import type { Owner } from "../../sandbox/types.ts";
import type { Memory, MemoryScope, MemoryStore, Viewer } from "../../store/types.ts";
import { errorResult, textResult } from "../../wire/content.ts";
import { closed } from "../../wire/schema.ts";
import { clip } from "../../wire/text.ts";
import { ANONYMOUS, isPublic } from "../../wire/users.ts";
import type { Tool, ToolContext } from "../tool.ts";
import { defineBuiltin } from "./define.ts";

/** The model changes only what its own user sees, so that one user's words never reach another. */
const OWN_SCOPES: MemoryScope[] = ["user", "session"];
const RECALL_COUNT = 10;
const RECALL_LENGTH = 4000;

/** A memory as the model reads it, with the id that `forget` takes. */
export function describeMemory({ id, scope, heading, content }: Memory): string {
  return `[${id}, ${scope}] ${heading ? `${heading}: ` : ""}${content}`;
}

/** A public session sees what a caller with no name does. */
export function memoryViewer(bundle: string, { user, sessionId }: Owner): Viewer {
  return { bundle, user: isPublic(sessionId) ? ANONYMOUS : user, sessionId };
}

export function memoryTools(memories: MemoryStore, bundleKey: string): Tool[] {
  const viewerOf = (context: ToolContext): Viewer => memoryViewer(bundleKey, context);

  const remember = defineBuiltin({
    name: "remember",
    description: "Save one lasting fact or preference of this user, worded so that it makes sense by itself.",
    input: closed({
      content: Type.String({ description: "The fact to keep" }),
      scope: Type.Optional(
        Type.Unsafe<MemoryScope>({
          type: "string",
          enum: OWN_SCOPES,
          description: "user (the default) keeps it for later conversations, session for this one only",
        }),
      ),
    }),
    assess: () => ({ reason: "it changes memory" }),
    async run({ content, scope = "user" }, context) {
      if (!OWN_SCOPES.includes(scope)) return errorResult(`The scope must be ${OWN_SCOPES.join(" or ")}.`);
      const memory = await memories.add(viewerOf(context), { scope, content });
      return textResult(`Remembered as ${memory.id}.`);
    },
  });

  const recall = defineBuiltin({
    name: "recall",
    description:
      "Search saved memories by their words, best match first. Use the language they were saved in.",
    input: closed({ query: Type.String({ description: "Key words or a question" }) }),
    parallel: true,
    async run({ query }, context) {
      const found = await memories.search(viewerOf(context), query, RECALL_COUNT);
      // The best match comes whole, or the end of a long memory could never be read.
      const lines = found
        .map(describeMemory)
        .map((line, at) => (at === 0 ? line : clip(line, RECALL_LENGTH)));
      return textResult(lines.join("\n") || "No memory matches.");
    },
  });

  const forget = defineBuiltin({
    name: "forget",
    description: "Delete a memory of this user that is wrong or no longer wanted.",
    input: closed({ id: Type.String({ description: "The memory's id, which starts with mem_" }) }),
    assess: () => ({ reason: "it changes memory" }),
    async run({ id }, context) {
      if (await memories.forget(viewerOf(context), id, OWN_SCOPES)) return textResult(`Forgot ${id}.`);
      return errorResult(
        `This user has no memory ${id}. Only the operator removes agent and global memories.`,
      );
    },
  });

  return [remember, recall, forget];
}
