// Records everything that passes between the agent and its models, subagents included.
import type { Observer } from "../agent/observer.ts";
import type { Outcome } from "../agent/pipeline/pipeline.ts";
import { SEARCH_TOOL } from "../agent/toolbox/catalogue.ts";
import type { ModelReply, ModelRequest } from "../models/model.ts";
import type { ScriptReply, ScriptTurn } from "../models/script-file.ts";
import { addUsage, NO_USAGE, type ToolSpec, textOf, type Usage } from "../wire/content.ts";
import { CALL_FOUND_TOOL, specsIn, unwrapCall } from "../wire/tools/found-tools.ts";

export interface RecordedCall {
  tool: string;
  args: unknown;
  outcome: "ok" | "error" | "denied";
  result: string;
}

export class Transcript {
  /** The replies, as a script. */
  readonly turns: ScriptTurn[] = [];
  readonly tools = new Map<string, ToolSpec>();
  /** What hooks and notices have added to the conversation. */
  readonly context: string[] = [];
  /** Without the judge's. */
  usage: Usage = NO_USAGE;
  /** The one that gave the agent's last reply. */
  model?: string;
  readonly #calls = new Map<string, RecordedCall>();
  /** The current turn of each conversation. Any but the agent's own is known by its first message. */
  readonly #open = new WeakMap<object, ScriptTurn>();

  get calls(): RecordedCall[] {
    return [...this.#calls.values()];
  }

  readonly observer: Observer = {
    model: ({ model, request }) => {
      for (const tool of request.tools) if (tool !== CALL_FOUND_TOOL) this.tools.set(tool.name, tool);
      return (reply) => {
        if (!reply) return;
        if (request.purpose !== "judge") this.usage = addUsage(this.usage, reply.usage);
        if (request.purpose === "turn") this.model = model;
        if (request.purpose !== "compaction") this.#turnOf(request).replies.push(this.#note(reply));
      };
    },
    tool:
      ({ call }) =>
      (end) =>
        end && this.#complete(call.callId, end),
  };

  #complete(callId: string, { result, denial }: Outcome): void {
    const call = this.#calls.get(callId);
    if (!call) return;
    call.result = textOf(result.content);
    if (call.tool === SEARCH_TOOL) for (const tool of specsIn(call.result)) this.tools.set(tool.name, tool);
    if (denial) call.outcome = "denied";
    else if (!result.isError) call.outcome = "ok";
  }

  #turnOf({ messages, purpose }: ModelRequest): ScriptTurn {
    const [first] = messages;
    const isUnderWay = messages.findLast(({ role }) => role !== "user")?.role === "tool";
    const conversation = (purpose !== "turn" && first) || this;
    const open = this.#open.get(conversation);
    const last = open?.replies.at(-1);
    // An empty reply leaves no mark in a conversation, so a script could never get past it. The next one replaces it.
    const isAskedAgain = last && !last.text?.trim() && !last.calls && !last.stop;
    if (isAskedAgain) open?.replies.pop();
    if (open && (isUnderWay || isAskedAgain)) return open;
    // The agent's own turns come in order. Subagents run side by side, so their prompts tell them apart.
    const prompt = first && purpose.startsWith("subagent:") ? textOf(first.content) : undefined;
    const turn = { purpose: purpose === "turn" ? undefined : purpose, prompt, replies: [] };
    this.#open.set(conversation, turn);
    this.turns.push(turn);
    return turn;
  }

  #note({ content, stop, usage }: ModelReply): ScriptReply {
    const calls = content.filter((part) => part.type === "tool-call").map(unwrapCall);
    for (const { callId, tool, args } of calls) {
      this.#calls.set(callId, { tool, args, outcome: "error", result: "(It did not finish.)" });
    }
    return {
      text: textOf(content) || undefined,
      calls: calls.length > 0 ? calls.map(({ tool, args }) => ({ tool, args })) : undefined,
      stop: stop === "done" ? undefined : stop,
      usage: { input: usage.inputTokens, output: usage.outputTokens },
    };
  }
}
