import { memo, type ReactNode } from "react";
import { Markdown } from "../../ui/content/markdown.tsx";
import { Disclosure } from "../../ui/controls/disclosure.tsx";
import { Notice } from "../../ui/status.tsx";
import { FileCard } from "../files/file-card.tsx";
import type { Part } from "../parts.ts";
import { Prompt } from "./prompt.tsx";
import { TodoList, todoOf } from "./todo.tsx";
import { ToolCall } from "./tool-call.tsx";

interface Surroundings {
  sessionId: string;
  waitingCall?: string;
  /** Whatever has not ended never will. */
  isOver: boolean;
}

export function Parts({ parts, ...around }: Surroundings & { parts: Part[] }): ReactNode {
  // Each list replaces the one before, so only the last is shown, and after the work that it describes.
  const todo = parts.map(todoOf).findLast(Boolean);
  const end = parts.findLastIndex(({ kind }) => kind === "call") + 1;
  const views = parts.map((part, place) => !todoOf(part) && <PartView key={place} part={part} {...around} />);
  return todo ? views.toSpliced(end, 0, <TodoList key="todo" items={todo} />) : views;
}

const PartView = memo(function PartView({ part, ...around }: Surroundings & { part: Part }): ReactNode {
  switch (part.kind) {
    case "call":
      return (
        <ToolCall call={part} isWaiting={part.callId === around.waitingCall} isOver={around.isOver}>
          {part.steps.length > 0 && (
            <Parts parts={part.steps} {...around} isOver={around.isOver || !!part.end} />
          )}
        </ToolCall>
      );
    case "text":
      return <Markdown text={part.text} isReply />;
    case "prompt":
      return <Prompt sessionId={around.sessionId} prompt={part} />;
    case "file":
      return <FileCard file={part.file} url={part.file.url} />;
    case "notice":
      return <Notice tone="neutral">{part.text}</Notice>;
    case "retry":
      return (
        <Disclosure summary={<span className="muted">The model was asked again</span>}>
          <p className="asked muted">{part.text}</p>
        </Disclosure>
      );
    case "reasoning":
      return (
        <Disclosure summary={<span className="muted">Reasoning</span>}>
          <Markdown text={part.text} isReply />
        </Disclosure>
      );
  }
});
