// How providers and models differ in what they take. What this table misses is learnt from a refusal: see repairs.ts.
import type { Traits } from "../facts/facts.ts";

export type Level = "low" | "medium" | "high" | "xhigh" | "max";

export interface Quirks {
  /** The levels of effort that the model has, lowest first. */
  efforts: Level[];
  takesSampling: boolean;
  /** When the provider can hold a reply to a schema. `alone` is only in a request that has no tools. */
  enforcesSchema: "always" | "alone" | "never";
  /** Whether it can do so only if every property is required. */
  needsAllRequired?: boolean;
  /** Whether the server may turn each tool's schema into a grammar, as llama.cpp does. */
  compilesGrammar?: boolean;
  /** Whether the server may end a reply at the end of its context with the word for an output limit. */
  hidesFullContext?: boolean;
  /** Values that the model has refused, each as `setting=value`. */
  refused: string[];
  /** A limit on the reply that the provider has named. */
  maxOutputTokens?: number;
  maxTokensField: "max_tokens" | "max_completion_tokens";

  takesCacheKey?: boolean;
  /** What marks a block as the end of a prefix to cache. */
  cacheMark?: object;
  /** Whether usage has to be asked for in `stream_options`. */
  asksForUsage: boolean;

  /** When Claude is asked to think, and for the summary that holds its progress notes. */
  thinks?: "always" | "with-effort";
  /** Claude's thinking is bound to the prompt before it. Asked to, the API drops just what no longer fits. */
  bindsThinking?: boolean;
  encryptsReasoning: boolean;
  /** Whether earlier replies must have a field for their reasoning, or must not. */
  reasoningField?: "required" | "refused";
  /** The prompt template ends in `<think>`, so a reply has only the closing tag. */
  opensThinking?: boolean;
  /** Whether a step's first call needs a signature. */
  signsCalls?: boolean;

  /** Whether a prompt may hold a PDF, given that the model takes images. */
  takesPdfs?: boolean;
  takesSystem: boolean;
  /** The roles that a message of the user's may not follow. */
  noUserAfter: ("tool" | "user")[];
  /** Whether a call's id must be nine letters or digits. */
  hasShortIds?: boolean;
  /** OpenRouter, which has fields of its own. */
  isRouter?: boolean;
}

const THREE: Level[] = ["low", "medium", "high"];

const CLAUDE_CACHE_MARK = { cache_control: { type: "ephemeral" } };

const USUAL: Quirks = {
  efforts: THREE,
  takesSampling: true,
  // Most servers enforce a schema with a grammar, which leaves the model no way to call a tool.
  enforcesSchema: "alone",
  refused: [],
  maxTokensField: "max_tokens",
  asksForUsage: true,
  encryptsReasoning: true,
  takesSystem: true,
  noUserAfter: [],
};

/** Matched against `provider/model`. Every row that matches applies, a later one over an earlier. */
const QUIRKS: [RegExp, Partial<Quirks>][] = [
  // A server of the user's own, which may speak any of the formats.
  [
    /^(openai-compatible|ollama|openai|anthropic)\/(?!claude|gpt-\d|chatgpt|o\d|gemini)/,
    { compilesGrammar: true, hidesFullContext: true },
  ],

  [/^anthropic\/|^(bedrock|vertex|azure|openrouter)\/.*claude/, { cacheMark: CLAUDE_CACHE_MARK }],
  [/claude/, { efforts: [], enforcesSchema: "never" }],
  [/claude-[a-z]+-4[-.]5\b/, { enforcesSchema: "always" }],
  [/claude-opus-4[-.]5\b/, { efforts: THREE }],
  [
    /claude-[a-z]+-4[-.][6-9]\b/,
    { efforts: [...THREE, "max"], enforcesSchema: "always", thinks: "with-effort" },
  ],
  [/claude-[a-z]+-(4[-.][7-9]|[5-9])\b/, { takesSampling: false }],
  [/claude-[a-z]+-[5-9]\b/, { efforts: [...THREE, "max"], enforcesSchema: "always", thinks: "always" }],
  [/claude-[a-z]+-(5[-.][1-9]|[6-9])\b/, { bindsThinking: true }],

  [/^(openai|azure)\//, { takesCacheKey: true, maxTokensField: "max_completion_tokens" }],
  [/\b(gpt-(4o|4\.1|[5-9])|o[1-9]\b)/, { enforcesSchema: "always", needsAllRequired: true }],
  [/\bgpt-5\.[2-5]\b/, { efforts: [...THREE, "xhigh"] }],
  [/\bgpt-5\.[2-5]-pro/, { efforts: ["medium", "high", "xhigh"] }],
  [/\bgpt-(5\.[6-9]|[6-9])\b/, { efforts: [...THREE, "max"] }],
  [
    /^(openai|azure|openrouter)\/.*\bgpt-(5\.[6-9]|[6-9])\b/,
    { cacheMark: { prompt_cache_breakpoint: { mode: "explicit" } } },
  ],
  [/\b(gpt-[34]|chatgpt|gpt-.*-chat)/, { efforts: [], encryptsReasoning: false }],

  [/^(gemini|vertex|openai-compatible)\/(google\/|models\/)?gemini/, { signsCalls: true }],

  [/^(deepseek|openai-compatible)\/deepseek/, { reasoningField: "required" }],
  [/^deepseek\//, { efforts: ["low", "high", "max"], enforcesSchema: "never" }],
  [/deepseek-r1|qwq|qwen3.*thinking/i, { opensThinking: true }],

  [/(mi[sx]|minis|magis|codes|devs|pix)tral/i, { noUserAfter: ["tool"], hasShortIds: true, efforts: [] }],
  [/^mistral\//, { takesCacheKey: true, asksForUsage: false }],
  [/^mistral\/(magistral|mistral-(medium|small))/, { efforts: ["high"] }],
  [/^mistral\/mistral-large-(4|latest)/, { efforts: THREE }],
  [/^mistral\/(mistral-5|deepseek|zai)/, { efforts: ["low", "high", "max"] }],

  [
    /^(anthropic|bedrock|vertex|azure)\/.*claude|^(openai|azure)\/(gpt-(4o|4\.1|[5-9])|o[1-9]\b)/,
    { takesPdfs: true },
  ],
  // For other models OpenRouter would have a paid service read it.
  [/^openrouter\/(anthropic\/claude|openai\/gpt-(4o|4\.1|[5-9])|google\/gemini)/, { takesPdfs: true }],

  [/^groq\//, { needsAllRequired: true }],
  [/^xai\/grok-4\.[3-9]/, { efforts: [...THREE, "xhigh"], enforcesSchema: "always" }],
  [/^openrouter\//, { isRouter: true }],
  [/^ollama\/(?!gpt-oss)/, { efforts: [] }],
];

export function quirksOf(id: string, traits?: Traits): Quirks {
  const rows = QUIRKS.filter(([names]) => names.test(id)).map(([, quirks]) => quirks);
  const quirks: Quirks = Object.assign({}, USUAL, ...rows);
  if (traits?.reasoning === false) quirks.efforts = [];
  if (traits?.temperature === false) quirks.takesSampling = false;
  return quirks;
}
