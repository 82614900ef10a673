// A model service on loopback. It streams Anthropic Messages, OpenAI Responses, Chat Completions and Ollama's
// format, and refuses what the real services refuse. The real `claude` and `codex` can use it too.
import { WRITERS } from "./mock-model-frames.ts";
import { readRequest } from "./mock-model-request.ts";
import { findFault } from "./mock-model-rules.ts";

/** A name for `--model` in each wire format. */
export const MODELS = {
  anthropic: "anthropic/claude-sonnet-4-6",
  responses: "openai/gpt-5.5",
  chat: "openai-compatible/mock",
};

const ROUTES = {
  "/messages": "anthropic",
  "/responses": "responses",
  "/completions": "chat",
  "/chat": "ollama",
};

/** A `hold` that is never released. */
export const FOREVER = new Promise(() => {});

/**
 * `replies` is a step, a function `(request) => step` that may be async, or a list of either. From a list, a request
 * that holds N assistant replies gets entry N, and the last entry repeats.
 *
 * A request is `{format, model, system, messages, last, tools, body, raw, headers, signal}`. `system` is text, `tools` are
 * `{name, description, input}`, and messages are `{role, text, images, calls: [{id, tool, args}], callId?, isError?}`
 * with the role `user`, `assistant` or `tool`.
 *
 * A step is the answer's text, which is sent a word at a time, or an object:
 * - `text`, `reasoning`, `calls: [{tool, args, id?}]`. A string as `args` is sent raw. For Codex, a call may have a
 *   `namespace`, or `input` in place of `args` to call a custom tool.
 * - `stop: "length" | "refusal"`, `usage: {input?, output?, cached?}`.
 * - `status`, `headers`, `error` (its message), `code`: an HTTP error in place of a stream. `body` is its whole JSON.
 * - `paceMs`: a pause after each frame.
 * - `hold`: a promise. The stream goes quiet after `holdAfter` words (default: all of them) until it settles.
 * - `cut: true`: the stream ends after its words, with no final event. `frames`: raw events to send instead.
 *
 * `requests` lists what was accepted and `refusals` why the rest was not, unless `record` is false.
 */
export function startMockModel(replies, { record = true, port = 0 } = {}) {
  const requests = [];
  const refusals = [];
  const steps = [replies].flat();

  async function answer(incoming) {
    const { pathname } = new URL(incoming.url);
    const format = ROUTES[pathname.slice(pathname.lastIndexOf("/"))];
    if (!format || incoming.method !== "POST") return refuse({ status: 404, error: `no route ${pathname}` });
    const raw = await incoming.text();
    const request = { ...readRequest(format, JSON.parse(raw), incoming), raw };
    const fault = findFault(request, raw);
    if (record) fault ? refusals.push(fault) : requests.push(request);
    if (fault) return refuse({ status: 400, error: fault });

    const step = await pick(steps, request);
    if (step.status) return refuse(step);
    const usage = { input: Math.ceil(raw.length / 4), cached: 0, ...step.usage };
    return stream(step, WRITERS[format]({ ...step, usage }, request.model, request.body), incoming.signal);
  }

  const server = Bun.serve({ hostname: "127.0.0.1", port, idleTimeout: 0, fetch: answer });
  const url = server.url.origin;
  return { url, env: variables(url), requests, refusals, stop: () => server.stop(true) };
}

function variables(url) {
  const others = [
    "OPENAI",
    "OPENAI_COMPATIBLE",
    "OPENROUTER",
    "GEMINI",
    "DEEPSEEK",
    "MISTRAL",
    "GROQ",
    "XAI",
  ].flatMap((name) => [
    [`${name}_API_KEY`, `made-up-${name.toLowerCase()}-key`],
    [`${name}_BASE_URL`, `${url}/v1`],
  ]);
  return {
    ANTHROPIC_API_KEY: "made-up-anthropic-key",
    ANTHROPIC_BASE_URL: url,
    OLLAMA_HOST: url,
    ...Object.fromEntries(others),
  };
}

async function pick(steps, request) {
  // Codex asks for a session's title on the side.
  if (request.body.text?.format && request.body.text.format.name !== "answer") return { text: "Title" };
  const position = request.messages.filter(({ role }) => role === "assistant").length;
  const entry = steps[Math.min(position, steps.length - 1)];
  const step = typeof entry === "function" ? await entry(request) : entry;
  return typeof step === "string" ? { text: step } : step;
}

function refuse({ status, headers, error = `mock error ${status}`, code, body }) {
  const type = status < 500 ? "invalid_request_error" : "api_error";
  return Response.json(body ?? { type: "error", error: { type, message: error, code } }, { status, headers });
}

function stream(step, { opening, words, closing }, signal) {
  const headers = { "content-type": "text/event-stream", ...step.headers };
  const raw = step.frames?.map(
    (data) => `data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`,
  );
  const frames = raw ?? [opening, ...words, ...(step.cut ? [] : [closing])];
  if (!step.hold && !step.paceMs) return new Response(frames.join(""), { headers });

  const heldFrame = raw ? raw.length - 1 : Math.min(step.holdAfter ?? words.length, words.length);
  async function* slowly() {
    for (const [index, frame] of frames.entries()) {
      if (signal.aborted) return;
      yield frame;
      if (index === heldFrame) await step.hold;
      if (step.paceMs) await Bun.sleep(step.paceMs);
    }
  }
  return new Response(slowly(), { headers });
}
