// A model that writes at a real one's pace. Each token is the time at which it was sent.
import { WRITERS } from "../../test/support/mocks/mock-model-frames.ts";

const TOKENS = 500;
const TICK_MS = 20;
/** Streams are spread over the tick, as real ones would be. */
const PHASES = 4;

const { opening, words, closing } = WRITERS.anthropic(
  { text: "NOW", usage: { input: 1, cached: 0 } },
  "paced",
);
const phases = Array.from(
  { length: PHASES },
  () => new Set<{ sent: number; out: ReadableStreamDefaultController }>(),
);
let opened = 0;
let ticks = 0;

setInterval(() => {
  const streams = phases[ticks++ % PHASES] ?? new Set();
  const frame = new TextEncoder().encode(words[0].replace("NOW", `${Date.now()} `));
  for (const stream of streams) {
    stream.out.enqueue(frame);
    if (++stream.sent < TOKENS) continue;
    stream.out.enqueue(closing);
    stream.out.close();
    streams.delete(stream);
  }
}, TICK_MS / PHASES);

function answer(): Response {
  const body = new ReadableStream({
    start(out) {
      out.enqueue(opening);
      phases[opened++ % PHASES]?.add({ sent: 0, out });
    },
  });
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}

const url = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch: answer }).url.origin;
console.log(JSON.stringify({ url, env: { ANTHROPIC_API_KEY: "made-up", ANTHROPIC_BASE_URL: url } }));
await Bun.stdin.text();
process.exit();
