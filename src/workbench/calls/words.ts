// What the pages say of a model call.
import type { Usage } from "../../wire/content.ts";
import type { CallDetail, CallSummary } from "../../wire/dev/calls.ts";
import { formatCount, formatDuration } from "../ui/format.ts";
import type { Tone } from "../ui/status.tsx";

export const STATUSES: Record<CallSummary["status"], [Tone, string]> = {
  running: ["busy", "Running"],
  answered: ["ok", "Answered"],
  failed: ["bad", "Failed"],
  stopped: ["neutral", "Stopped"],
};

const PURPOSES: Record<string, string> = { turn: "Agent", compaction: "Compaction" };

export const titleOf = ({ purpose }: CallSummary): string =>
  PURPOSES[purpose] ?? purpose.replace("subagent:", "Subagent ");

export const cachedShare = ({ cacheReadTokens, inputTokens }: Usage): string =>
  `${Math.floor((100 * cacheReadTokens) / inputTokens)}%`;

/** Whether the request still starts with the one before it, which is all that a provider's cache can reuse. */
export function cacheVerdict({ change, parts, usage, status, request }: CallDetail): [Tone, string] {
  if (!change)
    return ["neutral", "No earlier call of this conversation is kept, so there is none to compare with."];
  const { broken, kept, settings, gapMs } = change;
  if (settings.some(({ name }) => name === "model")) {
    return [
      "warn",
      "The cached prefix broke at the start: the model has changed, and each has a cache of its own.",
    ];
  }
  const rest = formatCount(parts.length - kept, "part");
  if (broken) {
    const reusable = kept === 0 ? "Nothing" : `At most the ${formatCount(kept, "part")} before it`;
    return [
      "warn",
      `The cached prefix broke at “${broken.label}”. ${reusable} can be reused from the call before.`,
    ];
  }
  const intact = `The prefix is intact: this request ${kept === parts.length ? "has the same prompt as" : `adds ${rest} to`} the one before.`;
  if (usage.cacheReadTokens > 0 || status !== "answered" || !request) return ["ok", intact];
  const cause = settings.length > 0 ? "a setting below has changed, " : "";
  return [
    "neutral",
    `${intact} Yet the provider reports no cached tokens: ${cause}the prompt may be too short for its cache, the cache may have expired (${formatDuration(gapMs)} had passed), or it may have none.`,
  ];
}
