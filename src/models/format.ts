// What a wire format has to provide. Retries, deadlines and the reading of the stream are shared.
import type { JsonSchema, Message, ToolMessage, ToolSpec, Usage } from "../wire/content.ts";
import type { Traits } from "./facts/facts.ts";
import type { Limits } from "./facts/limits.ts";
import type { ModelReply, Sampling, Tap } from "./model.ts";
import type { Level, Quirks } from "./request/quirks.ts";

export interface Endpoint {
  /** `provider/model`. */
  id: string;
  /** The provider's own name for the model. */
  model: string;
  url: string;
  key?: string;
  /** What to tell a user whom the service does not let in. */
  accessHint: string;
  /** The operator's, for a gateway. */
  headers: Record<string, string>;
  /** The keys, tokens and header values that an error may quote, and that must not be shown. */
  secrets: Set<string>;
  limits: Limits;
  /** Absent for a model that the table of models does not know. */
  traits?: Traits;
  /** How long the service may stay silent. */
  idleMs: number;
}

export interface Target extends Endpoint {
  quirks: Quirks;
}

/** A request with only what its model takes. */
export interface Prepared extends Sampling {
  system: string[];
  messages: Message[];
  tools: ToolSpec[];
  /** Whether a later request will start with this one, which is then worth caching. */
  isContinued: boolean;
  maxOutputTokens?: number;
  effort?: Level;
  outputSchema?: JsonSchema;
  cacheKey?: string;
}

/** The tokens that have not been emitted yet. */
export interface Deltas {
  text: string;
  reasoning: string;
  /** How many characters the reply holds besides those, such as the arguments of its calls. */
  unshown: number;
}

export interface Decoder {
  /** Takes the data of one event. Throws if the event reports an error. */
  read(data: string): void;
  /** Whether the stream has said that the reply is complete. */
  isWhole(): boolean;
  /** What the provider has counted so far. It is the same object until the count changes. */
  usage(): Usage;
  /** Throws if the stream ended with something other than an answer, a cut-off answer or a refusal. */
  reply(): ModelReply;
}

export interface PostOptions {
  headers?: Record<string, string>;
  tap?: Tap;
}

export type Post = (body: object, signal: AbortSignal, options: PostOptions) => Promise<Response>;

export interface Format {
  connect(endpoint: Endpoint): Post;
  /** Whether a tool's result may hold no images. */
  isTextOnly(result: ToolMessage): boolean;
  encode(request: Prepared, target: Target): object;
  /** The headers that the encoded request needs. */
  headers?(target: Target): Record<string, string> | undefined;
  decoder(deltas: Deltas, target: Target): Decoder;
  /** Whether each line of the stream is an event's data, as opposed to server-sent events. */
  isJsonLines?: boolean;
}
