// What to change in a request that a provider has refused, going by its complaint.
import type { Omission } from "../../wire/content.ts";
import type { Prepared } from "../format.ts";
import { refusalOf, type Setting } from "./prepare.ts";
import type { Quirks } from "./quirks.ts";

/** A quirk is the model's, and is remembered. An omission belongs to one conversation. */
export type Repair = { quirks: Partial<Quirks> } | { omit: Omission };

interface Refusal {
  sent: Prepared;
  quirks: Quirks;
  match: RegExpExecArray;
}

type Remedy = Repair | ((refusal: Refusal) => Repair | undefined);

const MAX_REMEMBERED = 64;

function without(setting: Setting): Remedy {
  return ({ sent, quirks }) => {
    if (sent[setting] === undefined) return undefined;
    return {
      quirks: { refused: [...quirks.refused, refusalOf(setting, sent[setting])].slice(-MAX_REMEMBERED) },
    };
  };
}

const lowerLimit: Remedy = ({ quirks, match }) => ({
  quirks: { maxOutputTokens: Math.min(Number(match[1]), quirks.maxOutputTokens ?? Number.POSITIVE_INFINITY) },
});

const noUserAfterTool: Remedy = ({ quirks }) =>
  quirks.noUserAfter.length > 0 ? undefined : { quirks: { noUserAfter: ["tool"] } };

const anyReasoningField: Remedy = ({ quirks }) =>
  quirks.reasoningField === "refused" ? undefined : { quirks: { reasoningField: "required" } };

/** In order of preference: the more exact complaint and the narrower repair come first. */
const REMEDIES: [RegExp, ...Remedy[]][] = [
  [/top_p|topP/, without("top_p")],
  [/temperature/i, without("temperature")],
  [/effort|think(ing)?.(level|value)|not support thinking/i, without("effort")],
  [
    /response.format|output_config|text\.format|schema|structured output|grammar|json mode/i,
    without("outputSchema"),
  ],
  [/grammar|schema conversion failed/i, { quirks: { compilesGrammar: true } }],
  [/use .max_completion_tokens/i, { quirks: { maxTokensField: "max_completion_tokens" } }],
  [/max_tokens: \d+ > ([1-9]\d*)/, lowerLimit],
  [/max_?(completion_?|output_?|new_?)?tokens/i, without("maxOutputTokens")],

  [/prompt_cache_key/, { quirks: { takesCacheKey: false } }],
  [/prompt_cache_breakpoint|cache_control/, { quirks: { cacheMark: undefined } }],
  [/stream_options|include_usage/, { quirks: { asksForUsage: false } }],

  [
    /(system|developer).*(not supported|not enabled)|not support .(system|developer)/i,
    { quirks: { takesSystem: false } },
  ],
  [/role .user. after role .tool/i, noUserAfterTool],
  [/roles must alternate|successive user/i, { quirks: { noUserAfter: ["tool", "user"] } }],
  [/call.ids?\b.*(length (of )?9|9 char)/i, { quirks: { hasShortIds: true } }],

  [/encrypted.content is not supported/i, { quirks: { encryptsReasoning: false } }],
  [/reasoning_content.*(missing|passed back)|missing .?reasoning_content/i, anyReasoningField],
  [/reasoning\w*.{0,3}(is unsupported|extra inputs)/i, { quirks: { reasoningField: "refused" } }],
  [/missing a thought.signature/i, { quirks: { signsCalls: true } }],
  [/signature|encrypted.content|thinking.{0,2} block|reasoning/i, { omit: "reasoning" }],
  [/block_binding|anthropic.beta|beta flag/i, { quirks: { bindsThinking: false } }],
  [/adaptive|\bthinking[.:]/i, { quirks: { thinks: undefined } }],

  [/pdf|document|\bfiles?\b|input_file|file_data|mime|image|multi-?modal|\bvision\b/i, { omit: "pdfs" }],
  [/too (many images|much media)|(at most|maximum of|up to|more than) \d+ image/i, { omit: "old-images" }],
  [/image|multi-?modal|\bvision\b/i, { omit: "new-images" }, { omit: "old-images" }],
];

/** The repairs that might answer a complaint. Only one that changes the request is worth a try. */
export function repairsFor(complaint: string, sent: Prepared, quirks: Quirks): Repair[] {
  return REMEDIES.flatMap(([wording, ...remedies]) => {
    const match = wording.exec(complaint);
    if (!match) return [];
    return remedies.flatMap((remedy) =>
      typeof remedy === "function" ? (remedy({ sent, quirks, match }) ?? []) : remedy,
    );
  });
}
