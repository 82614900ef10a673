// Turns what the caller asks for into what this model takes. A format then only has to spell it.
import { type JsonSchema, type Omission, textContent } from "../../wire/content.ts";
import type { Effort } from "../../wire/settings.ts";
import type { Format, Prepared, Target } from "../format.ts";
import type { ModelRequest } from "../model.ts";
import { fitForGrammar } from "./grammar.ts";
import { bridgeRoles, moveImages, prepareHistory } from "./history.ts";
import type { Level, Quirks } from "./quirks.ts";
import { strictSchema } from "./schema.ts";

export type Setting = "temperature" | "top_p" | "effort" | "outputSchema" | "maxOutputTokens";

const LEVELS: Level[] = ["low", "medium", "high", "xhigh", "max"];
const MAX_CACHE_KEY_LENGTH = 64;

/** A refusal holds for one value only, so that one user's bad value does not cost the others the setting. */
export const refusalOf = (setting: Setting, value: unknown): string =>
  `${setting}=${Bun.hash(JSON.stringify(value))}`;

function unlessRefused<Value>(setting: Setting, value: Value, { refused }: Quirks): Value | undefined {
  return value !== undefined && refused.length > 0 && refused.includes(refusalOf(setting, value))
    ? undefined
    : value;
}

/** The model's lowest level that is at least the one asked for, or else its highest. `low` is never raised to `high`. */
function levelFor(effort: Effort, quirks: Quirks): Level | undefined {
  const { efforts } = quirks;
  const level = efforts.find((own) => LEVELS.indexOf(own) >= LEVELS.indexOf(effort)) ?? efforts.at(-1);
  if (effort === "low" && level === "high") return undefined;
  const taken = unlessRefused("effort", level, quirks);
  return taken ?? (level && effort === "max" ? unlessRefused("effort", "high" as const, quirks) : undefined);
}

function schemaFor({ outputSchema, tools }: ModelRequest, quirks: Quirks): JsonSchema | undefined {
  const isEnforced =
    quirks.enforcesSchema === "always" || (quirks.enforcesSchema === "alone" && !tools.length);
  const schema = isEnforced ? outputSchema && strictSchema(outputSchema, quirks.needsAllRequired) : undefined;
  return unlessRefused("outputSchema", schema, quirks);
}

export async function prepare(
  request: ModelRequest,
  target: Target,
  format: Pick<Format, "isTextOnly">,
  omissions: Omission[],
): Promise<Prepared> {
  const { quirks, limits } = target;
  const system = request.system.filter((block) => /\S/.test(block));
  const messages = moveImages(await prepareHistory(request.messages, target, omissions), format.isTextOnly);
  if (!quirks.takesSystem && system.length > 0) {
    messages.unshift({ role: "user", content: textContent(system.splice(0).join("\n\n")) });
  }
  const sampling = quirks.takesSampling ? request.sampling : undefined;
  const outputLimit = Math.min(limits.maxOutput, quirks.maxOutputTokens ?? limits.maxOutput);
  const maxOutputTokens = request.maxOutputTokens && Math.min(request.maxOutputTokens, outputLimit);
  return {
    system,
    messages: bridgeRoles(messages, quirks),
    tools: quirks.compilesGrammar ? request.tools.map(fitForGrammar) : request.tools,
    isContinued: request.purpose !== "compaction",
    maxOutputTokens: unlessRefused("maxOutputTokens", maxOutputTokens, quirks),
    temperature: unlessRefused("temperature", sampling?.temperature, quirks),
    top_p: unlessRefused("top_p", sampling?.top_p, quirks),
    effort: request.effort && levelFor(request.effort, quirks),
    outputSchema: schemaFor(request, quirks),
    cacheKey: quirks.takesCacheKey ? request.cacheKey?.slice(0, MAX_CACHE_KEY_LENGTH) : undefined,
  };
}
