// Translates the event stream into one run: from a prompt or an answer, to the turn's end or its next question.
import {
  type Event,
  EventType,
  PROTOCOL_VERSION,
  type RunAgentInput,
  type RunFinishedOutcome,
  type TokenUsage,
} from "@ag-ui/core";
import { newId } from "../../system/ids.ts";
import { addUsage, NO_USAGE, textOf, type Usage } from "../../wire/content.ts";
import { describeStop, type SessionEvent } from "../../wire/events.ts";
import { downloadPath } from "../../wire/files.ts";
import { interruptOf } from "./interrupts.ts";

export const notice = (message: string, level = "warn"): Event => ({
  type: EventType.CUSTOM,
  name: "ab.notice",
  value: { level, message },
});

export class Run {
  isOver = false;
  readonly #usage = new Map<string, Usage>();
  /** The reply that is being written, or was last. Its tool calls name it. */
  #messageId?: string;
  /** What has been sent of the open text message. */
  #text = "";
  #reasoningId?: string;

  constructor(
    private readonly input: Pick<RunAgentInput, "threadId" | "runId">,
    private readonly sessionId: string,
    private readonly base: URL,
  ) {}

  start(): Event {
    const { threadId, runId } = this.input;
    const metadata = { ab: { sessionId: this.sessionId } };
    return { type: EventType.RUN_STARTED, threadId, runId, protocolVersion: PROTOCOL_VERSION, metadata };
  }

  translate(event: SessionEvent): Event[] {
    switch (event.type) {
      case "reasoning.delta":
        return this.#reason(event.token);
      case "assistant.delta":
        return this.#write(event.token);
      case "assistant.message":
        return this.#complete(event.content.map((part) => (part.type === "text" ? part.text : "")).join(""));
      case "model.retrying":
        // What has been sent cannot be taken back.
        return this.#text
          ? [...this.#close(), notice("The model broke off, and starts again.")]
          : this.#close();
      case "model.called":
        this.#usage.set(event.model, addUsage(this.#usage.get(event.model) ?? NO_USAGE, event.usage));
        return [];
      case "tool.call.started": {
        const { callId: toolCallId, tool: toolCallName, args } = event;
        return [
          { type: EventType.TOOL_CALL_START, toolCallId, toolCallName, parentMessageId: this.#messageId },
          { type: EventType.TOOL_CALL_ARGS, toolCallId, delta: JSON.stringify(args ?? {}) },
          { type: EventType.TOOL_CALL_END, toolCallId },
        ];
      }
      case "tool.call.completed": {
        const { callId: toolCallId, sequence, result } = event;
        const messageId = `${this.sessionId}-${sequence}`;
        return [{ type: EventType.TOOL_CALL_RESULT, messageId, toolCallId, content: textOf(result.content) }];
      }
      case "file.sent": {
        const url = new URL(downloadPath(this.sessionId, event.file), this.base).href;
        return [{ type: EventType.CUSTOM, name: "ab.file", value: { ...event.file, url } }];
      }
      case "notice":
        return [notice(event.message, event.level)];
      case "question":
        return this.#finish({ type: "interrupt", interrupts: [interruptOf(event)] });
      case "assistant.final":
        return event.stop
          ? this.fail("INCOMPLETE", describeStop(event))
          : this.#finish({ type: "success" }, event.output ?? undefined);
      case "session.interrupted":
        return this.#finish({ type: "cancelled" });
      case "error":
        return this.fail(event.code, event.message);
      default:
        return [];
    }
  }

  fail(code: string, message: string): Event[] {
    this.isOver = true;
    return [...this.#close(), { type: EventType.RUN_ERROR, code, message, usage: this.#tokens() }];
  }

  #finish(outcome: RunFinishedOutcome, result?: unknown): Event[] {
    const { threadId, runId } = this.input;
    this.isOver = true;
    return [
      ...this.#close(),
      { type: EventType.RUN_FINISHED, threadId, runId, outcome, result, usage: this.#tokens() },
    ];
  }

  #reason(delta: string): Event[] {
    const isOpen = this.#reasoningId !== undefined;
    this.#reasoningId ??= newId("msg");
    const messageId = this.#reasoningId;
    const content: Event = { type: EventType.REASONING_MESSAGE_CONTENT, messageId, delta };
    if (isOpen) return [content];
    return [
      { type: EventType.REASONING_START, messageId },
      { type: EventType.REASONING_MESSAGE_START, messageId, role: "reasoning" },
      content,
    ];
  }

  #write(delta: string): Event[] {
    if (!delta) return [];
    const events = this.#endReasoning();
    const messageId = (this.#text && this.#messageId) || newId("msg");
    if (!this.#text) events.push({ type: EventType.TEXT_MESSAGE_START, messageId, role: "assistant" });
    this.#messageId = messageId;
    this.#text += delta;
    return [...events, { type: EventType.TEXT_MESSAGE_CONTENT, messageId, delta }];
  }

  /** A reply that is read from the store comes without its deltas. */
  #complete(text: string): Event[] {
    const rest = text.startsWith(this.#text) ? text.slice(this.#text.length) : "";
    if (!text && !this.#text) this.#messageId = newId("msg");
    return [...this.#write(rest), ...this.#close()];
  }

  #endReasoning(): Event[] {
    const messageId = this.#reasoningId;
    this.#reasoningId = undefined;
    if (!messageId) return [];
    return [
      { type: EventType.REASONING_MESSAGE_END, messageId },
      { type: EventType.REASONING_END, messageId },
    ];
  }

  #close(): Event[] {
    const messageId = this.#text && this.#messageId;
    const events = this.#endReasoning();
    this.#text = "";
    return messageId ? [...events, { type: EventType.TEXT_MESSAGE_END, messageId }] : events;
  }

  #tokens(): TokenUsage[] {
    return [...this.#usage].map(([id, { inputTokens, outputTokens }]) => {
      const [provider, ...name] = id.split("/");
      return {
        provider,
        model: name.join("/"),
        inputTokens,
        outputTokens,
        totalTokens: inputTokens + outputTokens,
      };
    });
  }
}
