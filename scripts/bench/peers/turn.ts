// One product's coding turn. Its model answers by counting requests, and reads the results only after the clock has stopped.
import { $ } from "bun";
import { WRITERS } from "../../../test/support/mocks/mock-model-frames.ts";
import { readRequest } from "../../../test/support/mocks/mock-model-request.ts";
import { check, cpuMs, family, memory, sum } from "../measure.ts";
import type { Product } from "./products.ts";
import type { Action } from "./script.ts";

const ANSWER = "Reviewed.";
const SAMPLE_MS = 20;

export interface Turn {
  wallMs: number;
  cpuMs: number;
  peakMiB: number;
  /** For each action, from the model's call until its next request has arrived. */
  actionMs: number[];
}

/** One model serves every turn, so that a product's settings, and the caches in its home, can stay. */
export class ScriptedModel implements Disposable {
  onRequest = (_body: ArrayBuffer): string => "";
  readonly #server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: async (request) => {
      const isCall =
        request.method === "POST" && /\/(messages|responses)$/.test(new URL(request.url).pathname);
      if (!isCall) return new Response(null, { status: 404 });
      const frames = this.onRequest(await request.arrayBuffer());
      return new Response(frames, { headers: { "content-type": "text/event-stream" } });
    },
  });
  readonly url = this.#server.url.origin;

  [Symbol.dispose](): void {
    void this.#server.stop(true);
  }
}

function framesOf({ format }: Product, step: object): string {
  const { opening, words, closing } = WRITERS[format](
    { ...step, usage: { input: 1000, cached: 0 } },
    "mock",
    {},
  );
  return [opening, ...words, closing].join("");
}

/** A quick failure must never be taken for speed. `requests` has the one after each action. */
function checkResults({ format, command }: Product, script: Action[], requests: ArrayBuffer[]): void {
  for (const [index, action] of script.entries()) {
    const body = JSON.parse(new TextDecoder().decode(requests[index]));
    const { messages } = readRequest(format, body, new Request("http://localhost"));
    const result = messages.findLast(({ role }: { role: string }) => role === "tool");
    if (!result || result.isError || !action.expected.test(result.text))
      throw new Error(
        `${command.join(" ")} failed at ${JSON.stringify(action)}:\n${result?.text.slice(0, 2000)}`,
      );
  }
}

export async function runTurn(
  product: Product,
  script: Action[],
  model: ScriptedModel,
  { cwd, env }: { cwd: string; env: Record<string, string> },
): Promise<Turn> {
  const steps = [...script.map((action) => ({ calls: [product.call(action)] })), { text: ANSWER }];
  const replies = steps.map((step) => framesOf(product, step));
  const turn: Turn = { wallMs: 0, cpuMs: 0, peakMiB: 0, actionMs: [] };
  const requests: ArrayBuffer[] = [];
  let repliedAt = 0;
  model.onRequest = (body) => {
    if (requests.push(body) > 1) turn.actionMs.push(performance.now() - repliedAt);
    // Read now, since a child that is killed at the end is not counted in its parent's time.
    if (requests.length === replies.length)
      turn.cpuMs = sum(family(child.pid).map((pid) => cpuMs(pid, { withEndedChildren: true })));
    repliedAt = performance.now();
    return replies[requests.length - 1] ?? "";
  };

  const started = performance.now();
  const child = Bun.spawn(product.command, { cwd, env, stderr: "pipe" });
  let lastMiB = 0;
  const sampler = setInterval(() => {
    // A size must be seen twice, since a child that is just starting seems as large as its parent.
    const nowMiB = memory(child.pid, "VmHWM");
    turn.peakMiB = Math.max(turn.peakMiB, Math.min(lastMiB, nowMiB));
    lastMiB = nowMiB;
  }, SAMPLE_MS);
  const output = Promise.all([child.stdout.text(), child.stderr.text()]);
  await child.exited;
  turn.wallMs = performance.now() - started;
  clearInterval(sampler);
  await $`git checkout -q -- ${script.flatMap((action) => ("edit" in action ? action.edit : []))}`.cwd(cwd);
  check(product.command, child.exitCode, ...(await output), ANSWER);
  checkResults(product, script, requests.slice(1));
  return turn;
}
