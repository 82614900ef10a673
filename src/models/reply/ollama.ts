import { NO_USAGE, type ToolCall } from "../../wire/content.ts";
import type { Decoder, Deltas, Target } from "../format.ts";
import type { ModelReply } from "../model.ts";
import { ServiceError } from "../service-error.ts";
import { endingOf } from "./ending.ts";
import { Prose } from "./prose.ts";
import { asName, asText, parseArguments, tokens } from "./values.ts";

interface Chunk {
  error?: unknown;
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: { id?: string; function: { name: string; arguments: unknown } }[];
  };
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

export function decoder(deltas: Deltas, { id: model, quirks }: Target): Decoder {
  const prose = new Prose(deltas);
  const calls: ToolCall[] = [];
  let usage = NO_USAGE;
  let finish = "";

  return {
    read(line) {
      if (finish) return;
      const chunk: Chunk = JSON.parse(line);
      if (chunk.error) throw new ServiceError(chunk.error);
      const { content, thinking, tool_calls: made } = chunk.message ?? {};
      prose.think(asText(thinking));
      prose.say(asText(content));
      if (made) deltas.unshown += line.length;
      for (const { id, function: call } of made ?? []) {
        const args = parseArguments(call.arguments);
        calls.push({ type: "tool-call", callId: asName(id), tool: asName(call.name), args });
      }
      if (!chunk.done) return;
      finish = asText(chunk.done_reason) || "stop";
      usage = {
        ...NO_USAGE,
        inputTokens: tokens(chunk.prompt_eval_count),
        outputTokens: tokens(chunk.eval_count),
      };
    },
    isWhole: () => finish !== "",
    usage: () => usage,
    reply() {
      prose.end(quirks.opensThinking);
      const content: ModelReply["content"] = [{ type: "text", text: prose.text }, ...calls];
      const thought = prose.reasoning + prose.tagged;
      if (thought.trim())
        content.unshift({ type: "reasoning", text: thought, provider: { model, data: {} } });
      return { content, usage, ...endingOf(finish, content) };
    },
  };
}
