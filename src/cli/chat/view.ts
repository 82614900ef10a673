// The event stream as text: what has settled goes to the transcript, and the rest is drawn below it.

import { describeShortfall } from "../../sessions/history.ts";
import {
  addUsage,
  attachmentsOf,
  NO_USAGE,
  textOf,
  type Usage,
  type UserContent,
} from "../../wire/content.ts";
import { type AgentEvent, describeStop, isTurnEnd } from "../../wire/events.ts";
import { describeSent } from "../../wire/files.ts";
import type { LogLevel } from "../../wire/log.ts";
import { clip, counted } from "../../wire/text.ts";
import { CallView, progressText } from "./calls.ts";
import { type Block, blank, oneLine, paint, paragraph, verbatim } from "./lines.ts";
import { MarkdownStream } from "./markdown.ts";
import type { Past } from "./past.ts";
import { Transcript } from "./transcript.ts";

const PROMPT_LINES = 20;

type Handlers = { [Type in AgentEvent["type"]]?: (event: Extract<AgentEvent, { type: Type }>) => void };

export class View {
  readonly transcript = new Transcript();
  /** What the agent is doing, while it does anything. */
  activity?: string;
  /** The size of the last prompt and its reply. */
  contextTokens = 0;
  /** Messages that are stored and wait for the next step, by id. */
  readonly steers = new Map<string, string>();
  #spent = NO_USAGE;
  #turnUsage = NO_USAGE;
  #reply?: { stream: MarkdownStream; blocks: Set<Block> };
  #thought = "";
  readonly #calls = new Map<string, CallView>();

  readonly #handlers: Handlers = {
    "turn.started": ({ content }) => this.#showFiles(content),
    "steer.queued": ({ steerId, content }) => this.steers.set(steerId, textOf(content)),
    "turn.steered": ({ steerId, content }) => {
      this.steers.delete(steerId);
      this.#showMessage(content);
    },
    "model.started": () => this.#think(""),
    "reasoning.delta": ({ token }) => this.#think(this.#thought + token),
    "assistant.delta": ({ token }) => this.#write(token),
    "model.retrying": ({ reason }) => {
      if (this.#reply) this.transcript.remove(this.#reply.blocks);
      this.#reply = undefined;
      this.note("warn", `${reason}; trying again`);
    },
    "assistant.message": ({ content, usage }) => {
      this.#turnUsage = addUsage(this.#turnUsage, usage);
      this.contextTokens = usage.inputTokens + usage.outputTokens;
      this.#endReply(textOf(content));
    },
    "tool.call.started": ({ callId, tool, args }) => {
      this.activity = "Working";
      this.#calls.set(callId, new CallView(tool, args));
    },
    "tool.call.progress": (event) => {
      const call = this.#calls.get(event.callId);
      if (call) call.progress = progressText(event);
    },
    "subagent.step": ({ callId, step }) => this.#calls.get(callId)?.addStep(step),
    "tool.call.completed": ({ callId, tool, result, denial }) => {
      const call = this.#calls.get(callId) ?? new CallView(tool, {});
      this.#calls.delete(callId);
      this.transcript.section(call.finished(result, denial));
    },
    "context.compacted": () => {
      this.contextTokens = 0;
      this.note("info", "The earlier conversation is now a summary.");
    },
    "file.sent": (event) => this.note("info", describeSent(event)),
    notice: ({ level, message }) => this.note(level, message),
    "assistant.final": (final) => {
      if (final.stop) this.note("error", describeStop(final));
    },
    "session.interrupted": () => this.note("info", "Stopped."),
    error: ({ message }) => this.note("error", message),
  };

  get usage(): Usage {
    return addUsage(this.#spent, this.#turnUsage);
  }

  show(event: AgentEvent): void {
    if (isTurnEnd(event)) this.#endReply("");
    (this.#handlers[event.type] as ((event: AgentEvent) => void) | undefined)?.(event);
    if (!isTurnEnd(event)) return;
    // The end's count has subagents, summaries and calls that were stopped too.
    this.#spent = addUsage(this.#spent, event.usage);
    this.#turnUsage = NO_USAGE;
    this.#calls.clear();
    this.steers.clear();
  }

  showPrompt(text: string): void {
    const lines = text.split("\n");
    const more =
      lines.length > PROMPT_LINES ? `\n… ${counted(lines.length - PROMPT_LINES, "more line")}` : "";
    const start = clip(lines.slice(0, PROMPT_LINES).join("\n"), 4000);
    this.transcript.section(paragraph(start + more, "bold", paint("cyan", "› ")));
  }

  showHistory({ messages, before, steps, outputs }: Past, sessionId: string): void {
    if (before) this.note("info", `Earlier messages: ab sessions show ${sessionId}`);
    for (const message of messages) {
      if (message.role === "user") {
        this.#showMessage(message.content);
        const output = outputs.get(message.sequence);
        if (output) this.transcript.add(verbatim(output));
      } else if (message.role === "tool") {
        this.show({ ...message, type: "tool.call.completed", result: message });
      } else {
        this.#endReply(textOf(message.content));
        const shortfall = describeShortfall(message);
        if (shortfall) this.note(message.stop ? "error" : "info", shortfall);
        for (const { callId, tool, args } of message.content.filter((part) => part.type === "tool-call")) {
          const call = new CallView(tool, args);
          for (const step of steps.get(callId) ?? []) call.addStep(step);
          this.#calls.set(callId, call);
        }
      }
    }
  }

  note(level: LogLevel, message: string): void {
    const mark = { warn: paint("yellow", "warning: "), error: paint("red", "error: ") }[level as string];
    this.transcript.section(paragraph(message, mark ? undefined : "dim", mark));
  }

  /** The end of the reply and the running calls. */
  pending(width: number, spinner: string): string[] {
    const calls = [...this.#calls.values()].flatMap((call) => call.running(spinner));
    return [...(this.#reply?.stream.pending(width) ?? []), ...(calls.length > 0 ? ["", ...calls] : [])];
  }

  #showMessage(content: UserContent): void {
    // After a command's own line comes what it stands for.
    this.showPrompt(textOf(content.slice(0, 1)));
    this.#showFiles(content);
  }

  #showFiles(content: UserContent): void {
    for (const { path } of attachmentsOf(content))
      this.transcript.add(paragraph(`attached ${path}`, "dim", "  "));
  }

  #think(thought: string): void {
    this.#thought = thought.slice(-40);
    this.activity = thought ? `Thinking: …${oneLine(this.#thought)}` : "Thinking";
  }

  #write(token: string): void {
    const text = this.#reply ? token : token.trimStart();
    if (!text) return;
    this.activity = "Writing";
    if (!this.#reply) {
      const blocks = new Set<Block>();
      const settle = (block: Block): void => {
        blocks.add(block);
        this.transcript.add(block);
      };
      settle(blank());
      this.#reply = { stream: new MarkdownStream(settle), blocks };
    }
    this.#reply.stream.push(text);
  }

  /** `text` is for a reply that came with no deltas. */
  #endReply(text: string): void {
    if (!this.#reply) this.#write(text);
    this.#reply?.stream.end();
    this.#reply = undefined;
  }
}
