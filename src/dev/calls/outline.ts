// Reads a request's body, in any provider's format, as the parts that a person and a cache both go by.
import type { CallChange, CallPart } from "../../wire/dev/calls.ts";
import { isRecord, parseOrKeep } from "../../wire/json.ts";

export interface Outline {
  /** `identity` is all that the provider is sent of a part, but for cache marks, which move on with each request. */
  parts: (CallPart & { identity: string })[];
  settings: Record<string, unknown>;
}

const CACHE_MARKS = ["cache_control", "prompt_cache_breakpoint"];
const SYSTEM_ROLES = ["system", "developer"];

const BASE64 = /^(data:[^,]*,)?[A-Za-z0-9+/]{512}[A-Za-z0-9+/=]*$/;

const listOf = (value: unknown): unknown[] => [value ?? []].flat();

function pretty(value: unknown): string {
  const shorten = (_key: string, item: unknown): unknown =>
    typeof item === "string" && BASE64.test(item) ? `(${item.length} characters of base64)` : item;
  return JSON.stringify(value, shorten, 2) ?? "";
}

/** The words in a block. One of an unknown kind is shown as JSON. */
export function wordsOf(block: unknown): string {
  if (typeof block === "string") return block;
  if (Array.isArray(block)) return block.map(wordsOf).join("\n");
  if (!isRecord(block)) return pretty(block);
  const called = isRecord(block.function) ? block.function : block;
  const args = called.input ?? called.arguments ?? called.args;
  if (args !== undefined) {
    return `${called.name ?? called.tool} ${pretty(typeof args === "string" ? parseOrKeep(args) : args)}`;
  }
  const inner = block.text ?? block.thinking ?? block.output ?? block.content;
  return inner === undefined ? pretty(block) : wordsOf(inner);
}

function partOf(
  section: CallPart["section"],
  label: string,
  value: unknown,
  text: string,
): Outline["parts"][0] {
  const fields = isRecord(value) ? Object.entries(value) : [];
  const unmarked = fields.filter(([name]) => !CACHE_MARKS.includes(name));
  const identity = pretty(isRecord(value) ? Object.fromEntries(unmarked) : value);
  // `pretty` leaves out what an image holds.
  const digest = Bun.hash(JSON.stringify(isRecord(value) ? unmarked : value)).toString(36);
  const isCacheMark = unmarked.length < fields.length || undefined;
  return { section, label, text, isCacheMark, identity: `${identity}\n(digest ${digest})` };
}

function toolPart(tool: unknown): Outline["parts"][0] {
  const { name, description, ...rest } = Object(Object(tool).function ?? tool);
  const schema = rest.input_schema ?? rest.parameters ?? rest.input;
  return partOf("tools", `Tool ${name}`, tool, `${description}\n\n${pretty(schema)}`);
}

/** A message may grow by a block, as when a tool's result is followed by a notice, and that breaks no prefix. */
function messageParts(message: unknown, number: number): Outline["parts"] {
  const { role, content, tool_calls: calls, ...rest } = Object(message);
  const blocks = role ? [...listOf(content || undefined), ...listOf(calls)] : [message];
  if (role && (rest.reasoning_content || rest.thinking || rest.images?.length || blocks.length === 0)) {
    blocks.unshift(rest);
  }
  return blocks.map((block) => {
    if (SYSTEM_ROLES.includes(role)) return partOf("system", "System prompt", block, wordsOf(block));
    const kind = String(Object(block).type ?? "").replace(/^((in|out)put_)?text$/, "");
    const label = [`Message ${number}`, role, kind.replace(/[_-]/g, " ")].filter(Boolean).join(" · ");
    return partOf("messages", label, block, wordsOf(block));
  });
}

export function outlineOf(body: string): Outline {
  const { tools, system, instructions, messages, input, ...settings } = Object(parseOrKeep(body));
  const isSystem = (message: unknown): boolean => SYSTEM_ROLES.includes(Object(message).role);
  const all = listOf(messages ?? input);
  const first = all.findIndex((message) => !isSystem(message));
  const parts = [
    ...listOf(tools).map(toolPart),
    ...messageParts({ role: "system", content: system ?? instructions }, 0).filter(
      () => system ?? instructions,
    ),
    ...all.flatMap((message, place) => messageParts(message, place - first + 1)),
  ];
  return { parts, settings };
}

export function changeBetween(earlier: Outline, later: Outline): Omit<CallChange, "previousId" | "gapMs"> {
  const at = earlier.parts.findIndex(({ label, identity }, place) => {
    return label !== later.parts[place]?.label || identity !== later.parts[place]?.identity;
  });
  const settings = Object.keys({ ...earlier.settings, ...later.settings })
    .map((name) => {
      const [before, after] = [earlier, later].map((outline) => JSON.stringify(outline.settings[name]));
      return { name, before, after };
    })
    .filter(({ before, after }) => before !== after);
  const [was, is] = [earlier.parts[at], later.parts[at]];
  if (!was) return { kept: earlier.parts.length, settings };
  const isSamePart = was.label === is?.label;
  const show = (part?: typeof was): string => {
    if (!part) return "";
    if (!isSamePart) return `${part.label}\n${part.text}`;
    return was.text === is?.text ? part.identity : part.text;
  };
  // A part that was put in is the cause, and not the one that it pushed along.
  const isInserted = is && !earlier.parts.some(({ label }) => label === is.label) && is.section === "tools";
  const { label } = isInserted ? is : was;
  return { kept: at, settings, broken: { label, before: show(was), after: show(is) } };
}
