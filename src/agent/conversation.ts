import { type Message, type ToolCall, textContent } from "../wire/content.ts";
import {
  type Answer,
  approves,
  type Briefing,
  type DurableEvent,
  type Question,
  type Steer,
} from "../wire/events.ts";
import { estimateTokens } from "../wire/text.ts";
import { unwrapCall } from "../wire/tools/found-tools.ts";
import { Repeats } from "./pipeline/repeats.ts";

const IMAGE_TOKENS = 1600;

export function messageTokens({ content }: Message): number {
  let tokens = 4;
  for (const part of content) {
    if (part.type === "image") tokens += IMAGE_TOKENS;
    else if (part.type === "file") tokens += estimateTokens(part.location + (part.text ?? ""));
    else tokens += estimateTokens(part.type === "tool-call" ? (JSON.stringify(part.args) ?? "") : part.text);
  }
  return tokens;
}

interface OpenCall {
  call: ToolCall;
  /** The name that the model used, which for a found tool is not the tool's own. */
  calledAs: string;
  started: boolean;
  refused?: boolean;
}

/** What the loop knows of a session: a fold over its durable events, and so the same after any restart. */
export class Conversation {
  /** What the model is sent. */
  messages: Message[] = [];
  /** The estimated size of `messages`. */
  tokens = 0;
  /** The provider's count of the last exchange, and the estimate at that point. */
  measured?: { tokens: number; estimate: number };
  /** Since the last compaction. `at` is how many messages came before. */
  briefings: (Briefing & { at: number })[] = [];
  /** Calls that have no result yet, in the model's order. */
  readonly openCalls = new Map<string, OpenCall>();
  question?: Question;
  /** Messages that wait for the next step, by id and in order. */
  readonly steers = new Map<string, Steer>();
  /** The model's replies since the last prompt. */
  steps = 0;
  repeats = new Repeats();
  /** Where the last prompt stands, until it has had a reply. */
  #promptAt?: number;

  /** `granted` holds the rules that the user has allowed with "always". */
  constructor(readonly granted: string[] = []) {}

  apply(event: DurableEvent): void {
    switch (event.type) {
      case "turn.started":
        this.steps = 0;
        this.repeats = new Repeats();
        this.#promptAt = this.messages.length;
        this.add({ role: "user", content: event.content });
        break;
      case "steer.queued":
        this.steers.set(event.steerId, event);
        break;
      case "turn.steered":
        this.steers.delete(event.steerId);
        this.add({ role: "user", content: event.content });
        break;
      case "context.briefed":
        // A prompt that has had no reply stays the last thing that the model reads.
        this.briefings.push({ ...event, at: this.#promptAt ?? this.messages.length });
        break;
      case "context.added":
        this.add({ role: "user", content: textContent(event.text) });
        break;
      case "context.compacted":
        this.#compact(event.summary, event.kept);
        break;
      case "assistant.message":
        this.#reply(event);
        break;
      case "tool.call.started": {
        const open = this.openCalls.get(event.callId);
        if (open) open.started = true;
        break;
      }
      case "tool.call.completed":
        this.#complete(event);
        break;
      case "question":
        this.question = event;
        break;
      case "question.closed":
        this.#answer(event.answer);
        break;
    }
  }

  /** The call whose approval is open. It is known not to have run. */
  get heldCall(): string | undefined {
    return this.question?.agent ? undefined : this.question?.approval?.callId;
  }

  add(message: Message): void {
    this.messages.push(message);
    this.tokens += messageTokens(message);
  }

  #answer(answer?: Answer): void {
    const held = this.openCalls.get(this.heldCall ?? "");
    if (held && answer !== undefined) held.refused = !approves(answer);
    const rules = (answer === "always" && this.question?.approval?.rules) || [];
    this.granted.push(...rules.filter((rule) => !this.granted.includes(rule)));
    this.question = undefined;
  }

  #reply({ content, usage }: Extract<DurableEvent, { type: "assistant.message" }>): void {
    this.steps++;
    this.#promptAt = undefined;
    this.repeats.beginStep();
    if (content.length > 0) this.add({ role: "assistant", content });
    if (usage.inputTokens > 0) {
      this.measured = { tokens: usage.inputTokens + usage.outputTokens, estimate: this.tokens };
    }
    for (const call of content) {
      if (call.type !== "tool-call") continue;
      this.openCalls.set(call.callId, { call: unwrapCall(call), calledAs: call.tool, started: false });
    }
  }

  #complete({ callId, tool, result }: Extract<DurableEvent, { type: "tool.call.completed" }>): void {
    const open = this.openCalls.get(callId);
    this.openCalls.delete(callId);
    if (open) this.repeats.note(open.call, result);
    this.add({ role: "tool", callId, tool: open?.calledAs ?? tool, ...result });
  }

  #compact(summary: string, kept: number): void {
    const tail = this.messages.slice(Math.max(0, this.messages.length - kept));
    this.messages = [];
    this.briefings = [];
    this.#promptAt = undefined;
    this.tokens = 0;
    this.measured = undefined;
    this.add({
      role: "user",
      content: textContent(`<summary of="the conversation so far">\n${summary}\n</summary>`),
    });
    for (const message of tail) this.add(message);
  }
}
