// Writes a step as each wire format's events: those before its words, one for each word, and those after.
import { sign } from "./mock-model-request.ts";
import { bindingOf, claudeVersion } from "./mock-model-rules.ts";

let lastId = 0;

const event = (type, data) => `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;

let lastWords = {};

/** A benchmark asks for one long answer again and again, so the last one's frames are kept. */
function wordFrames(text, frame) {
  const template = frame("@word");
  if (lastWords.text !== text || lastWords.template !== template) {
    const [before, after] = template.split('"@word"');
    const frames = (text?.match(/\s*\S+|\s+/g) ?? []).map((word) => before + JSON.stringify(word) + after);
    lastWords = { text, template, frames };
  }
  return lastWords.frames;
}

function callsOf(step) {
  return (step.calls ?? []).map((call) => {
    const json = typeof call.args === "string" ? call.args : JSON.stringify(call.args ?? {});
    const middle = json.length >> 1;
    return { id: `call_${++lastId}`, ...call, json, halves: [json.slice(0, middle), json.slice(middle)] };
  });
}

function anthropic(step, model, body) {
  const { text, reasoning, usage } = step;
  let index = -1;
  const start = (content_block) => event("content_block_start", { index: ++index, content_block });
  const delta = (type, data) => event("content_block_delta", { index, delta: { type, ...data } });
  const stop = () => event("content_block_stop", { index });

  const tokens = {
    input_tokens: usage.input - usage.cached,
    cache_read_input_tokens: usage.cached,
    output_tokens: 1,
  };
  const message = {
    id: `msg_${++lastId}`,
    type: "message",
    role: "assistant",
    model,
    content: [],
    usage: tokens,
  };
  let opening = event("message_start", { message });
  if (reasoning) {
    const isHidden = claudeVersion(model) >= 4.7 && (body.thinking?.display ?? "omitted") === "omitted";
    const thinking = isHidden ? "" : reasoning;
    opening += start({ type: "thinking", thinking: "", signature: "" });
    opening += delta("thinking_delta", { thinking });
    opening += delta("signature_delta", { signature: sign(model, thinking) + bindingOf(body) }) + stop();
  }
  if (text) opening += start({ type: "text", text: "" });
  const words = wordFrames(text, (word) => delta("text_delta", { text: word }));

  let closing = text ? stop() : "";
  for (const { id, tool, halves } of callsOf(step)) {
    closing += start({ type: "tool_use", id, name: tool, input: {} });
    closing += halves.map((partial_json) => delta("input_json_delta", { partial_json })).join("") + stop();
  }
  const stop_reason =
    { length: "max_tokens", refusal: "refusal" }[step.stop] ?? (step.calls?.length ? "tool_use" : "end_turn");
  closing += event("message_delta", {
    delta: { stop_reason },
    usage: { output_tokens: usage.output ?? words.length },
  });
  return { opening, words, closing: closing + event("message_stop") };
}

function responses(step, model) {
  const { text, reasoning, usage } = step;
  const id = ++lastId;
  let output_index = -1;
  const added = (item) => event("response.output_item.added", { output_index: ++output_index, item });
  const done = (item) => event("response.output_item.done", { output_index, item });

  let opening = event("response.created", { response: { id: `resp_${id}` } });
  if (reasoning) {
    const item = { type: "reasoning", id: `rs_${id}`, summary: [] };
    const summary = [{ type: "summary_text", text: reasoning }];
    opening += added(item);
    opening += event("response.reasoning_summary_text.delta", {
      output_index,
      summary_index: 0,
      delta: reasoning,
    });
    opening += done({ ...item, summary, encrypted_content: sign(model, reasoning) });
  }
  const message = { type: "message", id: `msg_${id}`, role: "assistant", content: [] };
  if (text) opening += added(message);
  const words = wordFrames(text, (delta) =>
    event("response.output_text.delta", { item_id: message.id, output_index, content_index: 0, delta }),
  );

  let closing = text ? done({ ...message, content: [{ type: "output_text", text, annotations: [] }] }) : "";
  for (const { id: call_id, tool: name, namespace, input, json } of callsOf(step)) {
    const kind = input ? { type: "custom_tool_call", input } : { type: "function_call", arguments: json };
    const item = { ...kind, call_id, name, namespace };
    closing += added(item) + done(item);
  }
  const output_tokens = usage.output ?? words.length;
  const reason = { length: "max_output_tokens", refusal: "content_filter" }[step.stop];
  const response = {
    id: `resp_${id}`,
    incomplete_details: reason ? { reason } : null,
    usage: {
      input_tokens: usage.input,
      input_tokens_details: { cached_tokens: usage.cached },
      output_tokens,
      total_tokens: usage.input + output_tokens,
    },
  };
  return {
    opening,
    words,
    closing: closing + event(reason ? "response.incomplete" : "response.completed", { response }),
  };
}

function chat(step, model) {
  const { text, reasoning, usage } = step;
  const id = `chatcmpl-${++lastId}`;
  const frame = (data) =>
    `data: ${JSON.stringify({ id, object: "chat.completion.chunk", model, ...data })}\n\n`;
  const chunk = (delta, finish_reason = null) => frame({ choices: [{ index: 0, delta, finish_reason }] });

  let opening = chunk({ role: "assistant", content: "" });
  // OpenRouter, whose model names have a slash, has a form of its own.
  if (reasoning && model.includes("/")) {
    const detail = { type: "reasoning.text", index: 0 };
    opening += chunk({ reasoning, reasoning_details: [{ ...detail, text: reasoning }] });
    opening += chunk({ reasoning_details: [{ ...detail, signature: sign(model, reasoning) }] });
  } else if (reasoning) opening += chunk({ reasoning_content: reasoning });
  const words = wordFrames(text, (content) => chunk({ content }));

  let closing = "";
  // Gemini sends each call whole and without an index, signs the first, and then reports a plain stop.
  const isGemini = model.startsWith("gemini");
  for (const [index, { id, tool: name, json, halves }] of callsOf(step).entries()) {
    const extra_content = index === 0 ? { google: { thought_signature: sign(model, name) } } : undefined;
    const pieces = isGemini
      ? [{ id, type: "function", function: { name, arguments: json }, extra_content }]
      : [
          { index, id, type: "function", function: { name, arguments: "" } },
          ...halves.map((half) => ({ index, function: { arguments: half } })),
        ];
    closing += pieces.map((piece) => chunk({ tool_calls: [piece] })).join("");
  }
  const usual = step.calls?.length && !isGemini ? "tool_calls" : "stop";
  closing += chunk({}, { length: "length", refusal: "content_filter" }[step.stop] ?? usual);
  const tokens = {
    prompt_tokens: usage.input,
    prompt_tokens_details: { cached_tokens: usage.cached },
    completion_tokens: usage.output ?? words.length,
  };
  return { opening, words, closing: `${closing}${frame({ choices: [], usage: tokens })}data: [DONE]\n\n` };
}

function ollama(step, model) {
  const line = (message, end) =>
    `${JSON.stringify({ model, message: { role: "assistant", content: "", ...message }, done: false, ...end })}\n`;
  const words = wordFrames(step.text, (content) => line({ content }));
  const calls = callsOf(step).map(({ tool: name, json }) => ({
    function: { name, arguments: JSON.parse(json) },
  }));
  const end = {
    done: true,
    done_reason: step.stop ?? "stop",
    prompt_eval_count: step.usage.input,
    eval_count: step.usage.output ?? words.length,
  };
  return {
    opening: line({ thinking: step.reasoning }),
    words,
    closing: line({ tool_calls: calls }) + line({}, end),
  };
}

export const WRITERS = { anthropic, responses, chat, ollama };
