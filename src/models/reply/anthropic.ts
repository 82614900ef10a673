import type * as Api from "@anthropic-ai/sdk/resources/messages/messages";
import { type AssistantMessage, NO_USAGE, type Usage } from "../../wire/content.ts";
import type { Decoder, Deltas, Target } from "../format.ts";
import { ServiceError } from "../service-error.ts";
import { endingOf } from "./ending.ts";
import { asName, asText, parseArguments, tokens } from "./values.ts";

type Part = AssistantMessage["content"][number];
type StreamEvent = Api.RawMessageStreamEvent | { type?: "error"; error?: unknown };

/** A block as it opened, and what has been streamed into it. */
interface OpenBlock {
  start: Api.ContentBlock;
  streamed: string;
  signature: string;
}

function decodeBlock({ start, streamed, signature }: OpenBlock, model: string): Part[] {
  switch (start.type) {
    case "text":
      return [{ type: "text", text: streamed }];
    case "thinking": {
      const provider = signature ? { model, data: { signature } } : undefined;
      return [{ type: "reasoning", text: streamed, provider }];
    }
    case "redacted_thinking":
      return [{ type: "reasoning", text: "", provider: { model, data: start } }];
    case "tool_use": {
      const args = parseArguments(streamed || start.input);
      return [{ type: "tool-call", callId: asName(start.id), tool: asName(start.name), args }];
    }
    default:
      return [];
  }
}

/** Counts are cumulative. A later event leaves out those that have not changed, or a gateway sets them to 0. */
function updateUsage(old: Usage, counts: Partial<Api.MessageDeltaUsage> | undefined): Usage {
  const cacheReadTokens = tokens(counts?.cache_read_input_tokens ?? old.cacheReadTokens);
  const cacheWriteTokens = tokens(counts?.cache_creation_input_tokens ?? old.cacheWriteTokens);
  const uncached = tokens(
    counts?.input_tokens ?? old.inputTokens - old.cacheReadTokens - old.cacheWriteTokens,
  );
  const inputTokens = uncached + cacheReadTokens + cacheWriteTokens;
  return {
    ...(inputTokens > 0 ? { inputTokens, cacheReadTokens, cacheWriteTokens } : old),
    outputTokens: tokens(counts?.output_tokens) || old.outputTokens,
  };
}

export function decoder(deltas: Deltas, { id }: Target): Decoder {
  const blocks: OpenBlock[] = [];
  const byIndex = new Map<number, OpenBlock>();
  let usage = NO_USAGE;
  let finish = "end_turn";
  let explanation: string | null | undefined;
  let isWhole = false;

  function write(block: OpenBlock, kind: "text" | "reasoning", value: unknown): void {
    const words = asText(value);
    block.streamed += words;
    deltas[kind] += words;
  }

  function open(index: number, start: Api.ContentBlock): void {
    const last = blocks.at(-1);
    // A citation cuts one sentence into several blocks.
    const isJoined = start.type === "text" && last?.start.type === "text";
    const block = isJoined ? last : { start, streamed: "", signature: "" };
    if (!isJoined) blocks.push(block);
    byIndex.set(index, block);
    if (start.type === "text") write(block, "text", start.text);
    if (start.type !== "thinking") return;
    write(block, "reasoning", start.thinking);
    block.signature = asText(start.signature);
  }

  function append(block: OpenBlock | undefined, delta: Api.RawContentBlockDelta): void {
    if (!block) throw new Error("a delta came for a block that had not started");
    if (delta.type === "text_delta") write(block, "text", delta.text);
    else if (delta.type === "thinking_delta") write(block, "reasoning", delta.thinking);
    else if (delta.type === "signature_delta") {
      block.signature = asText(delta.signature);
      deltas.unshown += block.signature.length;
    } else if (delta.type === "input_json_delta") {
      const json = asText(delta.partial_json);
      block.streamed += json;
      deltas.unshown += json.length;
    }
  }

  return {
    read(data) {
      if (isWhole) return;
      const event: StreamEvent = JSON.parse(data);
      switch (event.type) {
        case "content_block_delta":
          return append(byIndex.get(event.index), event.delta);
        case "content_block_start":
          deltas.unshown += data.length;
          return open(event.index, event.content_block);
        case "message_start":
          // A gateway that retries by itself starts again in the same stream.
          if (blocks.length > 0) throw new ServiceError("a second reply began inside the first");
          usage = updateUsage(usage, event.message?.usage);
          break;
        case "message_delta":
          usage = updateUsage(usage, event.usage);
          finish = asText(event.delta?.stop_reason) || finish;
          explanation ??= event.delta?.stop_details?.explanation ?? event.delta?.stop_details?.category;
          break;
        case "message_stop":
          isWhole = true;
          break;
        case "error":
          throw new ServiceError(event);
        case undefined:
          if (event.error) throw new ServiceError(event);
      }
    },
    isWhole: () => isWhole,
    usage: () => usage,
    reply() {
      const content = blocks.flatMap((block) => decodeBlock(block, id));
      return { content, usage, ...endingOf(finish, content, explanation) };
    },
  };
}
