// Reads a request's body, in any provider's format, as the parts that a person and a cache both go by.
import type { CallChange, CallPart } from "../../wire/dev/calls.ts";
import { isRecord, parseOrKeep } from "../../wire/json.ts";

export interface Part extends Omit<CallPart, "text"> {
  /** Without cache marks, which move on with each request. */
  value: unknown;
  /** Of its label and its value. */
  digest: string;
}

export interface Outline {
  parts: Part[];
  settings: Record<string, unknown>;
}

const CACHE_MARKS = ["cache_control", "prompt_cache_breakpoint"];
const SYSTEM_ROLES = ["system", "developer"];

const BASE64 = /^(data:[^,]*,)?[A-Za-z0-9+/]{512}[A-Za-z0-9+/=]*$/;

const listOf = (value: unknown): unknown[] => [value ?? []].flat();

const hash = (text: string): string => Bun.hash(text).toString(36);

function pretty(value: unknown): string {
  const shorten = (_key: string, item: unknown): unknown =>
    typeof item === "string" && BASE64.test(item)
      ? `(${item.length} characters of base64, ${hash(item)})`
      : item;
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

const specOf = (tool: unknown): Record<string, unknown> => Object(Object(tool).function ?? tool);

export function readablePart({ section, label, isCacheMark, value }: Part): CallPart {
  const { description, input_schema, parameters, input } = specOf(value);
  const text =
    section === "tools" ? `${description}\n\n${pretty(input_schema ?? parameters ?? input)}` : wordsOf(value);
  return { section, label, isCacheMark, text };
}

function partOf(section: Part["section"], label: string, block: unknown): Part {
  const isCacheMark = (isRecord(block) && CACHE_MARKS.some((name) => name in block)) || undefined;
  const value = isCacheMark
    ? Object.fromEntries(Object.entries(Object(block)).filter(([name]) => !CACHE_MARKS.includes(name)))
    : block;
  return { section, label, isCacheMark, value, digest: hash(label + JSON.stringify(value)) };
}

const systemPart = (block: unknown): Part => partOf("system", "System prompt", block);

/** A message may grow by a block, as when a tool's result is followed by a notice, and that breaks no prefix. */
function messageParts(message: unknown, number: number): Part[] {
  const { role, content, tool_calls: calls, ...rest } = Object(message);
  if (SYSTEM_ROLES.includes(role)) return listOf(content).map(systemPart);
  const blocks = role ? [...listOf(content || undefined), ...listOf(calls)] : [message];
  const hasMore = rest.reasoning_content || rest.thinking || rest.images?.length;
  if (role && (hasMore || blocks.length === 0)) blocks.unshift(rest);
  return blocks.map((block) => {
    const kind = String(Object(block).type ?? "").replace(/^((in|out)put_)?text$/, "");
    const label = [`Message ${number}`, role, kind.replace(/[_-]/g, " ")].filter(Boolean).join(" · ");
    return partOf("messages", label, block);
  });
}

export function outlineOf(body: string): Outline {
  const { tools, system, instructions, messages, input, ...settings } = Object(parseOrKeep(body));
  const all = listOf(messages ?? input);
  const first = all.findIndex((message) => !SYSTEM_ROLES.includes(Object(message).role));
  const parts = [
    ...listOf(tools).map((tool) => partOf("tools", `Tool ${specOf(tool).name}`, tool)),
    ...listOf(system ?? instructions).map(systemPart),
    ...all.flatMap((message, place) => messageParts(message, place - first + 1)),
  ];
  return { parts, settings };
}

/** Enough of a prompt to tell whether a later one starts with it. */
export interface Fingerprint {
  length: number;
  digest: string;
}

export const fingerprintOf = (parts: Part[]): Fingerprint => ({
  length: parts.length,
  digest: hash(parts.map(({ digest }) => digest).join()),
});

export const startsWith = (parts: Part[], { length, digest }: Fingerprint): boolean =>
  fingerprintOf(parts.slice(0, length)).digest === digest;

function breakBetween(was: Part, is: Part | undefined, earlier: Part[]): CallChange["broken"] {
  const [before, after] = [readablePart(was).text, is ? readablePart(is).text : ""];
  if (was.label === is?.label) {
    // What differs may be something other than the words, such as an id.
    const { label } = was;
    return before === after
      ? { label, before: pretty(was.value), after: pretty(is.value) }
      : { label, before, after };
  }
  // A tool that was put in is the cause, and not the part that it pushed along.
  const isInserted = is?.section === "tools" && !earlier.some(({ label }) => label === is.label);
  if (isInserted) return { label: is.label, before: "", after };
  return { label: was.label, before: `${was.label}\n${before}`, after: is ? `${is.label}\n${after}` : "" };
}

export function changeBetween(earlier: Outline, later: Outline): Omit<CallChange, "previousId" | "gapMs"> {
  const settings = Object.keys({ ...earlier.settings, ...later.settings })
    .map((name) => {
      const [before, after] = [earlier, later].map((outline) => JSON.stringify(outline.settings[name]));
      return { name, before, after };
    })
    .filter(({ before, after }) => before !== after);
  const kept = earlier.parts.findIndex(({ digest }, place) => digest !== later.parts[place]?.digest);
  const was = earlier.parts[kept];
  if (!was) return { kept: earlier.parts.length, settings };
  return { kept, settings, broken: breakBetween(was, later.parts[kept], earlier.parts) };
}
