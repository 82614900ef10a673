// Puts the tool calls of a Chat Completions stream together. Servers leave out a piece's index or id, use one
// for all calls, make up a new one for each piece, repeat the name, or send the arguments a second time.
import type { ToolCall } from "../../wire/content.ts";
import { isRecord, parseOrKeep } from "../../wire/json.ts";
import { asName, parseArguments } from "./values.ts";

export interface CallPiece {
  index?: number | string | null;
  id?: unknown;
  function?: { name?: unknown; arguments?: unknown } | null;
  /** Gemini's signature. */
  extra_content?: unknown;
}

/** A call so far, or one piece of it. */
export interface OpenCall {
  index?: number;
  id: string;
  name: string;
  json: string;
  extra?: unknown;
}

const isFinished = ({ json }: OpenCall): boolean =>
  json.trimEnd().endsWith("}") && isRecord(parseOrKeep(json));

const opensObject = ({ json }: OpenCall): boolean => json.trimStart().startsWith("{");

export function readPiece({ index, id, function: part, extra_content }: CallPiece): OpenCall {
  const args = part?.arguments ?? "";
  return {
    index: index == null ? undefined : Number(index),
    id: asName(id),
    name: asName(part?.name),
    json: typeof args === "string" ? args : JSON.stringify(args),
    extra: extra_content,
  };
}

/** The call that a piece may belong to, going by its index and id. */
function candidateFor(piece: OpenCall, calls: OpenCall[]): OpenCall | undefined {
  const fits = ({ index }: OpenCall): boolean => piece.index === undefined || index === piece.index;
  const found = piece.id ? calls.findLast((call) => fits(call) && call.id === piece.id) : undefined;
  const isAnonymous = !piece.id && !piece.name && !opensObject(piece);
  return found ?? calls.findLast(fits) ?? (isAnonymous ? calls.at(-1) : undefined);
}

function startsAnother(piece: OpenCall, call: OpenCall): boolean {
  if (!piece.name || !call.name) return false;
  const hasNewId = piece.id !== "" && call.id !== "" && piece.id !== call.id;
  if (piece.name !== call.name) return hasNewId || call.json !== "" || piece.index === undefined;
  if (!hasNewId) return false;
  // Under a new id, only what reads as the rest of the same call's arguments is taken for that.
  return piece.json === "" || (call.json === "" ? isFinished(piece) : isFinished(call));
}

export function addPiece(calls: OpenCall[], piece: OpenCall): void {
  const call = candidateFor(piece, calls);
  if (!call || startsAnother(piece, call)) {
    calls.push(piece);
    return;
  }
  if (opensObject(piece) && isFinished(call)) {
    const isSameCall = !piece.name || (piece.id !== "" && piece.id === call.id);
    const isPlaceholder = isSameCall && call.json.trim() === "{}";
    if (!isPlaceholder && piece.json !== call.json) {
      calls.push({ ...piece, index: call.index, name: call.name });
      return;
    }
    call.json = "";
  }
  call.id ||= piece.id;
  call.name = piece.name.startsWith(call.name) ? piece.name : call.name + piece.name;
  call.json += piece.json;
  call.extra ??= piece.extra;
}

export function finishCalls(calls: OpenCall[], model: string): ToolCall[] {
  return calls
    .filter(({ name, json }) => name || json)
    .map(({ id, name, json, extra }) => {
      const call: ToolCall = { type: "tool-call", callId: id, tool: name, args: parseArguments(json) };
      return extra ? { ...call, provider: { model, data: { extra_content: extra } } } : call;
    });
}
