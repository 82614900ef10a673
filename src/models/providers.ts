// The services that a model's name can point to. A new provider is a new row.

import type { Environment } from "../system/environment.ts";
import type { ProviderName } from "../wire/model-names.ts";
import { azureNames, azureUrl, bedrockUrl, googlePlace, vertexUrl } from "./clouds/places.ts";
import { factsOf, type ModelFacts, makersPrice } from "./facts/facts.ts";
import { FREE } from "./facts/price.ts";
import type { Format } from "./format.ts";

export interface Provider {
  /** Loaded on first use, because each brings in a vendor's SDK. */
  format(model: string, env: Environment, key: string | undefined): Promise<Format>;
  /** The variables that may hold the key; the first is the usual one. */
  keys: string[];
  keyIsOptional?: boolean;
  /** What runs if no model is named, and this provider's key is the only one set. */
  usualModel?: string;
  /** Only for a cloud, whose own library looks for credentials if there is no key: the variables that give it some. */
  signIn?: string[];
  urlVariable: string;
  /** A function throws if a variable that the provider needs is missing. */
  defaultUrl?: string | ((env: Environment) => string);
  /** For a provider that has no default. */
  exampleUrl?: string;
  /** Turns the variable's value into a base URL, if it is not one. */
  toUrl?(value: string): string;
  /** What is known about a model, if not what the table lists under this provider. */
  facts?(model: string, url: string, env: Environment): ModelFacts;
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

/** The table lists no Claude on Vertex. Only the global endpoint charges the maker's price. */
function vertexFacts(model: string, _url: string, env: Environment): ModelFacts {
  const facts = factsOf("vertex", model);
  const isAtCost = model.startsWith("claude-") && googlePlace(env).location === "global";
  return isAtCost ? { ...facts, price: makersPrice(model) } : facts;
}

/** The table lists no Claude on Azure, which charges the maker's price. */
function azureFacts(name: string): ModelFacts {
  const { model } = azureNames(name);
  const facts = factsOf("azure", model);
  return model.startsWith("claude-") ? { ...facts, price: makersPrice(model) } : facts;
}

export const PROVIDERS: Record<string, Provider> = {
  anthropic: {
    format: anthropic,
    keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    usualModel: "claude-sonnet-5-6",
    urlVariable: "ANTHROPIC_BASE_URL",
    defaultUrl: "https://api.anthropic.com",
  },
  openai: {
    format: responses,
    keys: ["OPENAI_API_KEY"],
    usualModel: "gpt-6.2-sol",
    urlVariable: "OPENAI_BASE_URL",
    defaultUrl: "https://api.openai.com/v1",
  },
  gemini: {
    format: chat,
    keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    usualModel: "gemini-pro-latest",
    urlVariable: "GEMINI_BASE_URL",
    defaultUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
  },
  deepseek: {
    format: chat,
    keys: ["DEEPSEEK_API_KEY"],
    usualModel: "deepseek-v4-pro",
    urlVariable: "DEEPSEEK_BASE_URL",
    defaultUrl: "https://api.deepseek.com",
  },
  mistral: {
    format: chat,
    keys: ["MISTRAL_API_KEY"],
    usualModel: "mistral-large-latest",
    urlVariable: "MISTRAL_BASE_URL",
    defaultUrl: "https://api.mistral.ai/v1",
  },
  groq: {
    format: chat,
    keys: ["GROQ_API_KEY"],
    usualModel: "openai/gpt-oss-120b",
    urlVariable: "GROQ_BASE_URL",
    defaultUrl: "https://api.groq.com/openai/v1",
    // Groq's own clients take this variable without the path.
    toUrl: (url) => (URL.parse(url)?.pathname === "/" ? new URL("/openai/v1", url).href : url),
  },
  xai: {
    format: responses,
    keys: ["XAI_API_KEY"],
    usualModel: "grok-4.7",
    urlVariable: "XAI_BASE_URL",
    defaultUrl: "https://api.x.ai/v1",
  },
  bedrock: {
    format: async (model, env) => (await import("./clouds/bedrock.ts")).bedrockFormat(model, env),
    keys: ["AWS_BEARER_TOKEN_BEDROCK"],
    signIn: ["AWS_SECRET_ACCESS_KEY", "AWS_PROFILE"],
    usualModel: "global.anthropic.claude-sonnet-5-6",
    urlVariable: "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
    defaultUrl: bedrockUrl,
  },
  vertex: {
    format: async (model, env) => (await import("./clouds/vertex.ts")).vertexFormat(model, env),
    keys: ["CLOUDSDK_AUTH_ACCESS_TOKEN"],
    signIn: ["GOOGLE_APPLICATION_CREDENTIALS"],
    urlVariable: "VERTEX_BASE_URL",
    defaultUrl: vertexUrl,
    facts: vertexFacts,
  },
  azure: {
    format: async (model, env, key) => (await import("./clouds/azure.ts")).azureFormat(model, env, key),
    keys: ["AZURE_OPENAI_API_KEY"],
    signIn: ["AZURE_CLIENT_SECRET"],
    urlVariable: "AZURE_OPENAI_ENDPOINT",
    exampleUrl: "https://my-resource.services.ai.azure.com",
    toUrl: azureUrl,
    facts: azureFacts,
  },
  openrouter: {
    format: chat,
    keys: ["OPENROUTER_API_KEY"],
    usualModel: "anthropic/claude-sonnet-5.6",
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
    exampleUrl: "http://127.0.0.1:8000/v1",
  },
} satisfies Record<ProviderName, Provider>;
