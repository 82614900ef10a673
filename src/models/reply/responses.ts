import type * as Api from "openai/resources/responses/responses";
import { type AssistantMessage, NO_USAGE, type Usage } from "../../wire/content.ts";
import type { Decoder, Deltas, Target } from "../format.ts";
import { ServiceError } from "../service-error.ts";
import { endingOf } from "./ending.ts";
import { asName, asText, parseArguments, tokens } from "./values.ts";

type Part = AssistantMessage["content"][number];
type Item = Api.ResponseOutputItem;
type StreamEvent = Api.ResponseStreamEvent | { type?: undefined; error?: unknown };

const contentOf = (item: Item): Api.ResponseOutputMessage["content"] =>
  item.type === "message" ? (item.content ?? []) : [];

function decodeItem(item: Item, model: string): Part[] {
  switch (item.type) {
    case "message": {
      const parts = contentOf(item).map((part) => asText(part.type === "refusal" ? part.refusal : part.text));
      const phase = item.phase && { provider: { model, data: { phase: item.phase } } };
      return [{ type: "text", text: parts.join(""), ...phase }];
    }
    case "reasoning": {
      const { type, id, content, encrypted_content } = item;
      const summary = item.summary ?? [];
      const text = [...summary, ...(content ?? [])].map((part) => asText(part.text)).join("\n\n");
      const data = { type, id, summary, encrypted_content };
      return [{ type: "reasoning", text, provider: encrypted_content ? { model, data } : undefined }];
    }
    case "function_call": {
      const args = parseArguments(item.arguments);
      return [{ type: "tool-call", callId: asName(item.call_id), tool: asName(item.name), args }];
    }
    default:
      return [];
  }
}

function decodeUsage(usage: Api.ResponseUsage): Usage {
  return {
    inputTokens: tokens(usage.input_tokens),
    outputTokens: tokens(usage.output_tokens),
    cacheReadTokens: tokens(usage.input_tokens_details?.cached_tokens),
    cacheWriteTokens: tokens(usage.input_tokens_details?.cache_write_tokens),
  };
}

export function decoder(deltas: Deltas, { id }: Target): Decoder {
  const finished: Item[] = [];
  let callsBegun = 0;
  let streamed = "";
  /** The characters of the current item, which its last event repeats. */
  let received = 0;
  let usage = NO_USAGE;
  let ending: Api.Response | undefined;
  let finish = "";

  function receive(delta: unknown): string {
    const words = asText(delta);
    received += words.length;
    return words;
  }

  function end(response: Api.Response, status: string): void {
    if (response.usage) usage = decodeUsage(response.usage);
    if (response.error) throw new ServiceError(response.error);
    finish =
      response.incomplete_details?.reason ?? (status === "completed" ? response.status : null) ?? status;
    ending = response;
  }

  /** The last event lists the items again. Some servers leave that list empty, and some fill in only that one. */
  function items(): Item[] {
    const listed = ending?.output ?? [];
    if (listed.length < finished.length) return finished;
    return listed.map((item) => {
      const isBare = item.type === "reasoning" && !item.encrypted_content;
      return (isBare && finished.find((other) => other.id === item.id)) || item;
    });
  }

  return {
    read(data) {
      if (ending) return;
      const event: StreamEvent = JSON.parse(data);
      switch (event.type) {
        case "response.output_text.delta":
        case "response.refusal.delta":
          streamed += asText(event.delta);
          deltas.text += receive(event.delta);
          break;
        case "response.reasoning_summary_text.delta":
        case "response.reasoning_text.delta":
          deltas.reasoning += receive(event.delta);
          break;
        case "response.function_call_arguments.delta":
          deltas.unshown += receive(event.delta).length;
          break;
        case "response.output_item.added":
          if (event.item.type === "function_call") callsBegun++;
          break;
        case "response.output_item.done":
          deltas.unshown += Math.max(0, data.length - received);
          received = 0;
          finished.push(event.item);
          break;
        case "response.completed":
        case "response.incomplete":
        case "response.failed":
          return end(event.response, event.type.slice("response.".length));
        case "error":
          throw new ServiceError(event);
        case undefined:
          if (event.error) throw new ServiceError(event);
      }
    },
    isWhole: () => ending !== undefined,
    usage: () => usage,
    reply() {
      const output = items();
      const content = output.flatMap((item) => decodeItem(item, id));
      if (!content.some((part) => part.type === "text" && part.text))
        content.push({ type: "text", text: streamed });
      const refusal = output.flatMap(contentOf).find((part) => part.type === "refusal");
      const outcome = endingOf(refusal ? "refusal" : finish, content, refusal?.refusal);
      if (outcome.stop === "done" && content.filter(({ type }) => type === "tool-call").length < callsBegun) {
        throw new ServiceError("it began a tool call that it did not finish");
      }
      return { content, usage, ...outcome };
    },
  };
}
