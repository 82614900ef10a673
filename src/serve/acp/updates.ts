// Translates the event stream into ACP's session updates.

import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { ContentBlock, SessionUpdate, ToolCall, ToolCallContent } from "@agentclientprotocol/sdk";
import { textOf, type UserContent } from "../../wire/content.ts";
import type { FileChange, SessionEvent } from "../../wire/events.ts";
import { describeStop } from "../../wire/events.ts";
import { type FileInfo, nameOf } from "../../wire/files.ts";
import { clip, printable } from "../../wire/text.ts";
import { builtinOf, subjectOf } from "../../wire/tools/builtin-tools.ts";

const text = (words: string): ContentBlock => ({ type: "text", text: words });

function linkTo(location: string, file: FileInfo): ContentBlock {
  const { size, mimeType } = file;
  return { type: "resource_link", uri: pathToFileURL(location).href, name: nameOf(file), size, mimeType };
}

function blocksOf(cwd: string, content: UserContent): ContentBlock[] {
  return content.map((part) => {
    if (part.type === "file") return linkTo(resolve(cwd, part.location), part);
    return part.type === "text" ? text(part.text) : part;
  });
}

const shown = (content: ContentBlock): ToolCallContent => ({ type: "content", content });

export const shownText = (words: string): ToolCallContent => shown(text(words));

const say = (words: string): SessionUpdate => ({
  sessionUpdate: "agent_message_chunk",
  content: text(words),
});

/** The title is whole, because it may be all that an editor shows when it asks for permission. */
export function describeCall(cwd: string, toolCallId: string, tool: string, args: unknown): ToolCall {
  const kind = builtinOf(tool)?.kind ?? "other";
  const subject = subjectOf(tool, args);
  const call = { toolCallId, name: tool, title: tool, kind, rawInput: args };
  if (!subject) return call;
  const title = printable(kind === "execute" ? subject.text : `${tool} ${subject.text}`);
  const locations = subject.field === "path" ? [{ path: resolve(cwd, subject.text) }] : undefined;
  return { ...call, title, locations };
}

export function diffOf(cwd: string, { path, before, after }: FileChange): ToolCallContent {
  return { type: "diff", path: resolve(cwd, path), oldText: before ?? null, newText: after };
}

export class Updates {
  /** Calls that show a diff, which their result must not replace. */
  readonly #diffs = new Set<string>();

  constructor(private readonly cwd: string) {}

  live(event: SessionEvent): SessionUpdate[] {
    switch (event.type) {
      case "assistant.delta":
        return [say(event.token)];
      case "reasoning.delta":
        return [{ sessionUpdate: "agent_thought_chunk", content: text(event.token) }];
      case "model.retrying":
        return [say(`\n\n[${event.reason}; trying again]\n\n`)];
      case "assistant.final":
        return event.stop ? [say(`\n\n[${describeStop(event)}]`)] : [];
      case "notice":
        return [say(`\n\n[${event.message}]\n\n`)];
      case "file.sent":
        return [
          {
            sessionUpdate: "agent_message_chunk",
            content: linkTo(resolve(this.cwd, event.location), event.file),
          },
        ];
      case "tool.call.started": {
        const call = describeCall(this.cwd, event.callId, event.tool, event.args);
        return [{ sessionUpdate: "tool_call", ...call, status: "pending" }];
      }
      case "tool.call.admitted": {
        const content = event.change && [diffOf(this.cwd, event.change)];
        if (content) this.#diffs.add(event.callId);
        return [
          { sessionUpdate: "tool_call_update", toolCallId: event.callId, status: "in_progress", content },
        ];
      }
      case "tool.call.progress": {
        const content = event.message && [shownText(clip(event.message, 4000))];
        return content ? [{ sessionUpdate: "tool_call_update", toolCallId: event.callId, content }] : [];
      }
      case "tool.call.completed": {
        const { isError, content: result } = event.result;
        const content =
          this.#diffs.delete(event.callId) && !isError ? undefined : blocksOf(this.cwd, result).map(shown);
        const status = isError ? "failed" : "completed";
        return [{ sessionUpdate: "tool_call_update", toolCallId: event.callId, status, content }];
      }
      default:
        return [];
    }
  }

  /** For a session that is loaded: what the user said, and whole messages in place of deltas. */
  stored(event: SessionEvent): SessionUpdate[] {
    if (event.type === "turn.started" || event.type === "turn.steered") {
      return blocksOf(this.cwd, event.content).map((content) => ({
        sessionUpdate: "user_message_chunk",
        content,
      }));
    }
    if (event.type !== "assistant.message") return this.live(event);
    const words = textOf(event.content);
    return words ? [say(words)] : [];
  }
}
