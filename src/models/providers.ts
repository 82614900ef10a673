// The services that a model's name can point to. A new provider is a new row.
import type { ModelFacts } from "./catalog.ts";
import type { Format } from "./format.ts";
import { FREE } from "./price.ts";

export interface Provider {
  /** Loaded on first use, because each brings in a vendor's SDK. */
  format(): Promise<Format>;
  /** The variables that may hold the key; the first is the usual one. */
  keys: string[];
  keyIsOptional?: boolean;
  urlVariable: string;
  defaultUrl?: string;
  /** Turns the variable's value into a base URL, if it is not one. */
  toUrl?(value: string): string;
  /** The bare model names that imply this provider. */
  implied?: RegExp;
  /** What is known about a model, if not what the catalog lists under this provider. */
  facts?(model: string, url: string): ModelFacts;
}

const anthropic = async (): Promise<Format> => (await import("./anthropic.ts")).anthropic;
const responses = async (): Promise<Format> => (await import("./responses.ts")).responses;
const chat = async (): Promise<Format> => (await import("./chat.ts")).chat;
const ollama = async (): Promise<Format> => (await import("./ollama.ts")).ollama;

/** `OLLAMA_HOST` may leave out the scheme and the port. */
function ollamaUrl(host: string): string {
  const origin = host.includes("://") ? host : `http://${host}${/:\d+/.test(host) ? "" : ":11434"}`;
  return origin.replace(/(\/v1)?\/?$/, "");
}

function ollamaFacts(model: string, url: string): ModelFacts {
  const isHosted = /[:-]cloud$/.test(model) || new URL(url).hostname === "ollama.com";
  // Ollama is asked for a context of this size. More takes memory that few machines have.
  return { sizes: { context: 32_768, maxOutput: 4096 }, price: isHosted ? undefined : FREE };
}

export const PROVIDERS: Record<string, Provider> = {
  anthropic: {
    format: anthropic,
    keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    urlVariable: "ANTHROPIC_BASE_URL",
    defaultUrl: "https://api.anthropic.com",
    implied: /^claude-/,
  },
  openai: {
    format: responses,
    keys: ["OPENAI_API_KEY"],
    urlVariable: "OPENAI_BASE_URL",
    defaultUrl: "https://api.openai.com/v1",
    implied: /^(gpt-\d|o\d(-|$))/,
  },
  gemini: {
    format: chat,
    keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    urlVariable: "GEMINI_BASE_URL",
    defaultUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
    implied: /^gemini-/,
  },
  deepseek: {
    format: chat,
    keys: ["DEEPSEEK_API_KEY"],
    urlVariable: "DEEPSEEK_BASE_URL",
    defaultUrl: "https://api.deepseek.com",
    // With a tag, as in deepseek-r1:8b, it is one of Ollama's.
    implied: /^deepseek-[^:]+$/,
  },
  openrouter: {
    format: chat,
    keys: ["OPENROUTER_API_KEY"],
    urlVariable: "OPENROUTER_BASE_URL",
    defaultUrl: "https://openrouter.ai/api/v1",
  },
  ollama: {
    format: ollama,
    keys: ["OLLAMA_API_KEY"],
    keyIsOptional: true,
    urlVariable: "OLLAMA_HOST",
    defaultUrl: "http://127.0.0.1:11434",
    toUrl: ollamaUrl,
    facts: ollamaFacts,
  },
  "openai-compatible": {
    format: chat,
    // Not OPENAI_API_KEY, which would then go to another company's server.
    keys: ["OPENAI_COMPATIBLE_API_KEY"],
    keyIsOptional: true,
    urlVariable: "OPENAI_COMPATIBLE_BASE_URL",
  },
};
