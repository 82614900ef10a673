// What the real services refuse in a request, in their own words where `ab` has to understand them.
import { blocksOf, parseArguments, sign, textsOf } from "./mock-model-request.ts";

/** A Claude model's version as a number, such as 4.6. */
export function claudeVersion(model) {
  const [, major, minor = 0] = /claude-[a-z]+-(\d)(?:[-.](\d)\b)?/.exec(model) ?? [];
  return Number(`${major}.${minor}`);
}

const withoutMarks = (key, value) => (key === "cache_control" ? undefined : value);

/** From 5.1 on, Claude's signature also covers the system prompt, the tools and the first `count` messages. */
export function bindingOf({ model, system, tools, messages }, count) {
  if (!(claudeVersion(model) > 5)) return "";
  return `.${Bun.hash(JSON.stringify([system, tools, messages.slice(0, count)], withoutMarks)).toString(36)}`;
}

/** How many thinking blocks no longer fit what comes before them. */
export function countStaleThinking(body) {
  const isStale = ({ type, signature }, at) =>
    type === "thinking" && !signature.endsWith(bindingOf(body, at));
  return body.messages.flatMap(({ content }, at) => blocksOf(content).filter((block) => isStale(block, at)))
    .length;
}

function* schemaFaults(schema, needsAllRequired) {
  if (typeof schema !== "object" || schema === null) return;
  if (schema.type === "object" && schema.additionalProperties !== false)
    yield "Invalid schema: 'additionalProperties' must be set to false";
  const names = Object.keys(schema.properties ?? {});
  if (needsAllRequired && names.some((name) => !schema.required?.includes(name)))
    yield "Invalid schema: 'required' must include every key in properties";
  if (!needsAllRequired && ["minimum", "maximum", "maxItems"].some((key) => key in schema))
    yield "Invalid schema: numerical constraints are not supported";
  const inner = [
    ...Object.values({ ...schema.properties, ...schema.$defs }),
    schema.items,
    ...(schema.anyOf ?? []),
  ];
  for (const entry of inner) yield* schemaFaults(entry, needsAllRequired);
}

function* claudeSettingFaults({ body, model, headers }) {
  const version = claudeVersion(model);
  const { thinking, output_config: output } = body;
  const sampling = ["temperature", "top_p"].filter((name) => (body[name] ?? 1) !== 1);
  if (version >= 4.7 && sampling.length > 0) yield `\`${sampling[0]}\` is deprecated for this model.`;
  if (version >= 4.5 && sampling.length > 1)
    yield "`temperature` and `top_p` cannot both be specified for this model.";
  if (thinking?.type === "adaptive" && sampling.includes("temperature"))
    yield "`temperature` may only be set to 1 when thinking is enabled or in adaptive mode.";
  if (thinking?.type === "adaptive" && version < 4.6)
    yield "adaptive thinking is not supported on this model";
  if (output?.effort && version < 4.6 && !model.includes("opus-4-5"))
    yield "This model does not support the effort parameter.";
  const betas = `${headers.get("anthropic-beta")} ${body.anthropic_beta}`;
  if (thinking?.block_binding && !betas.includes("thinking-binding-controls-2026-08-01"))
    yield "thinking.adaptive.block_binding: Extra inputs are not permitted";
  if (thinking?.block_binding?.prefix_mismatch_behavior !== "drop_block" && countStaleThinking(body) > 0)
    yield "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
  yield* schemaFaults(output?.format?.schema, false);
}

/** Only a PNG's size is read. */
function* claudeImageFaults(blocks) {
  const images = blocks.filter(({ type }) => type === "image");
  const limit = images.length > 20 ? 2000 : 8000;
  for (const { source } of images) {
    const head = Buffer.from(source.data.slice(0, 32), "base64");
    if (source.media_type !== "image/png" || head.length < 24) continue;
    if (Math.max(head.readUInt32BE(16), head.readUInt32BE(20)) > limit)
      yield `At least one of the image dimensions exceed max allowed size: ${limit} pixels`;
  }
}

function* openAiSettingFaults({ body, model }) {
  const isRecent = /gpt-(5\.[6-9]|[6-9])/.test(model);
  if ("temperature" in body && /^(o\d|gpt-6)/.test(model))
    yield "Unsupported parameter: 'temperature' is not supported with this model.";
  if (body.reasoning?.effort && model.startsWith("gpt-4"))
    yield "Unsupported parameter: 'reasoning.effort' is not supported with this model.";
  if (body.reasoning?.effort === "max" && !isRecent)
    yield "Unsupported value: 'reasoning.effort' does not support 'max'.";
  if (body.max_output_tokens < 16) yield "Invalid 'max_output_tokens': integer below minimum value.";
  if (body.prompt_cache_key?.length > 64) yield "Invalid 'prompt_cache_key': string too long.";
  if (
    !isRecent &&
    body.input.some(({ content }) => blocksOf(content).some((part) => part.prompt_cache_breakpoint))
  )
    yield "prompt_cache_breakpoint is not supported on this model";
  if (body.text?.format?.strict) yield* schemaFaults(body.text.format.schema, true);
}

function* templateFaults({ messages, model }) {
  const follows = (role) =>
    messages.some((entry, at) => entry.role === "user" && messages[at - 1]?.role === role);
  if (/gemma/.test(model) && follows("user"))
    yield "Conversation roles must alternate user/assistant/user/assistant/...";
  if (!/stral/.test(model)) return;
  if (follows("tool")) yield "Unexpected role 'user' after role 'tool'";
  const odd = messages.find(({ callId }) => callId && !/^[a-z0-9]{9}$/i.test(callId));
  if (odd) yield `Tool call id was ${odd.callId} but must be a-z, A-Z, 0-9, with a length of 9.`;
}

function* toolFaults({ tools }) {
  const names = new Set();
  for (const { name, input } of tools) {
    if (!/^[\w-]{1,64}$/.test(name)) yield `illegal tool name "${name}"`;
    if (names.has(name)) yield `tool names must be unique: "${name}"`;
    names.add(name);
    if (input?.anyOf || input?.oneOf || input?.allOf)
      yield `${name}: no anyOf, oneOf or allOf at a schema's root`;
    if (input && input.type !== "object") yield `${name}: the schema's type must be "object"`;
  }
}

function* pairingFaults({ messages }) {
  const open = new Set();
  for (const { role, callId, calls } of [...messages, { calls: [] }]) {
    if (role === "tool" && !open.delete(callId)) yield `the tool result ${callId} answers no call`;
    if (role !== "tool" && open.size > 0) yield `the tool call ${[...open]} has no result right after it`;
    for (const { id } of calls) open.add(id);
  }
}

function* anthropicFaults(request) {
  const { body, model } = request;
  if (!body.max_tokens) yield "max_tokens is required";
  if (body.messages[0]?.role === "assistant") yield "the first message must be the user's";
  if (body.messages.some(({ role, content }) => role !== "system" && content.length === 0))
    yield "messages must have content";
  const outer = [...blocksOf(body.system), ...body.messages.flatMap(({ content }) => blocksOf(content))];
  const blocks = outer.flatMap((block) => [block, ...(Array.isArray(block.content) ? block.content : [])]);
  if ([body, ...blocks, ...(body.tools ?? [])].filter((block) => block.cache_control).length > 4)
    yield "at most 4 blocks may have cache_control";
  yield* claudeImageFaults(blocks);
  const ids = new Set();
  for (const block of blocks) {
    if (block.type === "text" && !block.text.trim()) yield "text content blocks must be non-empty";
    if (block.type === "thinking" && block.signature.split(".")[0] !== sign(model, block.thinking))
      yield "Invalid `signature` in `thinking` block";
    if (block.type === "thinking" && block.cache_control) yield "a thinking block takes no cache_control";
    if (block.is_error && !block.content?.length) yield "content cannot be empty if is_error is true";
    if (block.is_error && blocksOf(block.content).some(({ type }) => type !== "text"))
      yield "all content must be type `text` if `is_error` is true";
    if (block.type !== "tool_use") continue;
    if (!/^[\w-]+$/.test(block.id) || ids.has(block.id))
      yield `illegal or repeated tool_use id "${block.id}"`;
    if (block.input?.constructor !== Object) yield "tool_use.input must be an object";
    ids.add(block.id);
  }
  yield* claudeSettingFaults(request);
}

function* responsesFaults(request) {
  const { body, model } = request;
  yield* openAiSettingFaults(request);
  for (const [index, item] of body.input.entries()) {
    if (item.role === "user" && textsOf(item.content).includes("")) yield "empty text";
    if (item.call_id?.length > 64) yield "call_id is too long";
    if (item.type !== "reasoning") continue;
    if (item.encrypted_content !== sign(model, textsOf(item.summary).join("")))
      yield "the encrypted content could not be verified";
    const next = body.input[index + 1];
    if (!next || next.role === "user")
      yield "a reasoning item was provided without its required following item";
  }
}

function* chatFaults(request) {
  const { body, model } = request;
  yield* templateFaults(request);
  if (body.response_format && model.startsWith("deepseek"))
    yield "This response_format type is unavailable now";
  if (body.response_format && body.tools && /llama|gpt-oss|gemini-2/.test(model))
    yield "response_format cannot be combined with tool/function calling";
  if (body.tools?.length === 0) yield "tools must not be an empty list";
  for (const { role, content, tool_calls: calls, ...entry } of body.messages) {
    if (!content?.length && !calls?.length) yield `a ${role} message is empty`;
    if (role === "tool" && blocksOf(content).some(({ type }) => type !== "text"))
      yield "tool messages take only text";
    if (entry.reasoning_details?.some(({ text, signature }) => signature !== sign(model, text)))
      yield "Invalid `signature` in `thinking` block";
    if (!calls) continue;
    if (calls.some((call) => typeof parseArguments(call.function.arguments) !== "object"))
      yield "a tool call's arguments must be JSON";
    if (model.startsWith("deepseek") && entry.reasoning_content === undefined)
      yield "The `reasoning_content` in the thinking mode must be passed back to the API.";
    const accepted = [sign(model, calls[0].function.name), "skip_thought_signature_validator"];
    if (model.startsWith("gemini") && !accepted.includes(calls[0].extra_content?.google.thought_signature))
      yield "Function call is missing a thought_signature";
  }
}

const FORMAT_FAULTS = {
  ollama: () => [],
  anthropic: anthropicFaults,
  responses: responsesFaults,
  chat: chatFaults,
};

function hasLoneSurrogate(raw) {
  let found = false;
  if (!/\\ud[89a-f]/i.test(raw)) return found;
  JSON.parse(raw, (key, value) => {
    found ||= !key.isWellFormed() || (typeof value === "string" && !value.isWellFormed());
    return value;
  });
  return found;
}

export function findFault(request, raw) {
  if (hasLoneSurrogate(raw)) return "the request body is not valid JSON: lone surrogate";
  if (!request.body.stream) return "this mock only streams";
  if (request.messages.length === 0) return "at least one message is required";
  return [...toolFaults(request), ...pairingFaults(request), ...FORMAT_FAULTS[request.format](request)][0];
}
