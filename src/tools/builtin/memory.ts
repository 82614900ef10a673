import type { Memory, MemoryScope, MemoryStore, Viewer } from "../../store/types.ts";
import { errorResult, textResult } from "../../wire/content.ts";
import { clip } from "../../wire/text.ts";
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

export function memoryTools(memories: MemoryStore, bundleKey: string): Tool[] {
  const viewerOf = ({ user, sessionId }: ToolContext): Viewer => ({ bundle: bundleKey, user, sessionId });

  const remember = defineBuiltin<{ content: string; scope?: MemoryScope }>({
    name: "remember",
    description: "Save one lasting fact or preference of this user, worded so that it makes sense by itself.",
    required: { content: { type: "string", description: "The fact to keep" } },
    optional: {
      scope: {
        type: "string",
        enum: OWN_SCOPES,
        description: "user (the default) keeps it for later conversations, session for this one only",
      },
    },
    assess: () => ({ risk: "medium", reason: "it changes memory" }),
    async run({ content, scope = "user" }, context) {
      if (!OWN_SCOPES.includes(scope)) return errorResult(`The scope must be ${OWN_SCOPES.join(" or ")}.`);
      const memory = await memories.add(viewerOf(context), { scope, content });
      return textResult(`Remembered as ${memory.id}.`);
    },
  });

  const recall = defineBuiltin<{ query: string }>({
    name: "recall",
    description:
      "Search saved memories by their words, best match first. Use the language they were saved in.",
    required: { query: { type: "string", description: "Key words or a question" } },
    parallel: true,
    assess: () => ({ risk: "low" }),
    async run({ query }, context) {
      const found = await memories.search(viewerOf(context), query, RECALL_COUNT);
      // The best match comes whole, or the end of a long memory could never be read.
      const lines = found
        .map(describeMemory)
        .map((line, at) => (at === 0 ? line : clip(line, RECALL_LENGTH)));
      return textResult(lines.join("\n") || "No memory matches.");
    },
  });

  const forget = defineBuiltin<{ id: string }>({
    name: "forget",
    description: "Delete a memory of this user that is wrong or no longer wanted.",
    required: { id: { type: "string", description: "The memory's id, which starts with mem_" } },
    assess: () => ({ risk: "medium", reason: "it changes memory" }),
    async run({ id }, context) {
      if (await memories.forget(viewerOf(context), id, OWN_SCOPES)) return textResult(`Forgot ${id}.`);
      return errorResult(
        `This user has no memory ${id}. Only the operator removes agent and global memories.`,
      );
    },
  });

  return [remember, recall, forget];
}
