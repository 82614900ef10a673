// A double rounds an integer of 16 digits or more, such as an id. In a result's `structuredContent` such a one is
// put in quotes before the SDK parses it.
import type { FetchLike } from "@modelcontextprotocol/client";
import { isRecord, keepDigits, tryParse } from "../wire/json.ts";

/** Takes and gives the JSON of one message. */
export function quoteLongIntegers(json: string): string {
  if (!json.includes('"structuredContent"') || !/\d{16}/.test(json)) return json;
  const [message, exact] = [tryParse(json), tryParse(json, keepDigits)];
  if (!isRecord(message) || !isRecord(message.result)) return json;
  const { structuredContent } = Object(exact).result;
  return JSON.stringify({ ...message, result: { ...message.result, structuredContent } });
}

const quoteInEvents = (lines: string): string =>
  lines.replace(/^data:([^\r\n]*)/gm, (_, json) => `data:${quoteLongIntegers(json)}`);

/** An event stream is passed on line by line, and JSON at its end. */
function quoting(isEvents: boolean): TransformStream<string, string> {
  let held = "";
  return new TransformStream({
    transform(text, output) {
      const end = isEvents ? Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1 : 0;
      if (end > 0) output.enqueue(quoteInEvents(held + text.slice(0, end)));
      held = end > 0 ? text.slice(end) : held + text;
    },
    flush: (output) => output.enqueue(quoteLongIntegers(held)),
  });
}

export const quotingFetch =
  (inner: FetchLike): FetchLike =>
  async (url, init) => {
    const response = await inner(url, init);
    if (response.status !== 200 || !response.body) return response;
    const isEvents = /text\/event-stream/i.test(response.headers.get("content-type") ?? "");
    const text = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(quoting(isEvents));
    return new Response(text.pipeThrough(new TextEncoderStream()), { headers: response.headers });
  };
