// Plays a written conversation. It keeps no state: the conversation so far decides which reply is next.
import { newId } from "../system/ids.ts";
import { type Message, NO_USAGE, textOf } from "../wire/content.ts";
import { Failure } from "../wire/failure.ts";
import { clip } from "../wire/text.ts";
import type { Model, ModelReply } from "./model.ts";
import type { Script, ScriptReply, ScriptTurn } from "./script-file.ts";

/** Folders that differ from one machine or run to the next. */
export type ScriptVariables = { BUNDLE_ROOT?: string; WORKSPACE?: string };

interface Position {
  prompt: string;
  turn?: ScriptTurn;
  /** How many of the turn's replies have been given. */
  step: number;
}

/** Turns that fit a prompt equally are played in order, and the last of them repeats. */
function nextOf(candidates: ScriptTurn[], played: Set<ScriptTurn>): ScriptTurn | undefined {
  return candidates.find((turn) => !played.has(turn)) ?? candidates.at(-1);
}

/** The turns whose `prompt` is the very text, or else those whose `prompt` is in it. */
function turnsNaming(prompt: string, turns: ScriptTurn[]): ScriptTurn[] {
  const exact = turns.filter((turn) => turn.prompt === prompt);
  if (exact.length > 0) return exact;
  const lowered = prompt.toLowerCase();
  return turns.filter((turn) => turn.prompt !== undefined && lowered.includes(turn.prompt.toLowerCase()));
}

function locate(turns: ScriptTurn[], messages: Message[]): Position {
  const played = new Set<ScriptTurn>();
  const unnamed = turns.filter((turn) => turn.prompt === undefined);
  let position: Position = { prompt: "", step: 0 };
  const said: string[] = [];
  let isAfterTool = false;

  function hear(): void {
    const prompt = said.splice(0).join("\n");
    const named = turnsNaming(prompt, turns);
    // Text after a tool's result is a notice within the turn, unless the script knows it as a prompt.
    if (isAfterTool && named.length === 0 && position.turn?.replies[position.step]) return;
    position = { prompt, turn: nextOf(named, played) ?? nextOf(unnamed, played), step: 0 };
    if (position.turn) played.add(position.turn);
  }

  for (const message of messages) {
    if (message.role === "user") {
      said.push(textOf(message.content));
      continue;
    }
    if (said.length > 0) hear();
    if (message.role === "assistant") position.step++;
    isAfterTool = message.role === "tool";
  }
  if (said.length > 0) hear();
  return position;
}

function expand(turns: ScriptTurn[], variables: ScriptVariables): ScriptTurn[] {
  const fill = (found: string, name: keyof ScriptVariables): string => variables[name] ?? found;
  return JSON.parse(JSON.stringify(turns), (_key, value) =>
    typeof value === "string" ? value.replace(/\$\{(BUNDLE_ROOT|WORKSPACE)\}/g, fill) : value,
  );
}

function toReply({ text, calls = [], stop, usage }: ScriptReply): ModelReply {
  const content: ModelReply["content"] = text ? [{ type: "text", text }] : [];
  for (const { tool, args = {} } of calls) {
    content.push({ type: "tool-call", callId: newId("call"), tool, args: structuredClone(args) });
  }
  return {
    content,
    stop: stop ?? "done",
    usage: { ...NO_USAGE, inputTokens: usage?.input ?? 0, outputTokens: usage?.output ?? 0 },
  };
}

export function scriptedModel(id: string, script: Script, variables: ScriptVariables): Model {
  const all = expand(script.turns, variables);
  return {
    id,
    isBlind: script.version === 1,
    // Compaction would rewrite the conversation that the script is following.
    contextWindow: () => Number.MAX_SAFE_INTEGER,
    costOf: () => 0,
    async generate({ messages, purpose }, signal, emit) {
      signal.throwIfAborted();
      const turns = all.filter((turn) => (turn.purpose ?? "turn") === purpose);
      const { prompt, turn, step } = locate(turns, messages);
      const reply = turn?.replies[step];
      if (!reply) {
        const asked = `"${clip(prompt, 80)}"${purpose === "turn" ? "" : ` (${purpose})`}`;
        const known = turns.flatMap((other) => (other.prompt ? `"${clip(other.prompt, 80)}"` : []));
        throw new Failure(
          "MODEL_ERROR",
          `${id} has no ${turn ? `reply number ${step + 1}` : "reply"} to ${asked}`,
          {
            hint:
              turn || known.length === 0
                ? undefined
                : `It answers prompts that contain ${known.join(" or ")}.`,
          },
        );
      }
      if (reply.text) emit({ type: "assistant.delta", token: reply.text });
      const played = toReply(reply);
      if (reply.usage) emit({ type: "model.counted", usage: played.usage });
      return played;
    },
  };
}
