// What a wire format has to provide. Retries, deadlines and the reading of the stream are shared.
import type { Usage } from "../wire/content.ts";
import { parseOrKeep } from "../wire/json.ts";
import type { Traits } from "./catalog.ts";
import type { Limits } from "./limits.ts";
import type { ModelReply, ModelRequest } from "./model.ts";

export interface Endpoint {
  /** `provider/model`. */
  id: string;
  /** The provider's own name for the model. */
  model: string;
  url: string;
  key?: string;
  keyVariable: string;
  limits: Limits;
  /** Absent for a model that the catalog does not know. */
  traits?: Traits;
  /** How long the service may stay silent. */
  idleMs: number;
}

/** The tokens that have not been emitted yet. */
export interface Deltas {
  text: string;
  reasoning: string;
}

export interface Decoder {
  /** Takes the data of one event. Throws if the event reports an error. */
  read(data: string): void;
  /** Whether the stream has said that the reply is complete. */
  isWhole(): boolean;
  /** What the provider has counted so far. It is the same object until the count changes. */
  usage(): Usage;
  reply(): ModelReply;
}

export type Post = (body: object, signal: AbortSignal) => Promise<Response>;

export interface Format {
  connect(endpoint: Endpoint): Post;
  encode(request: ModelRequest, endpoint: Endpoint): object;
  decoder(deltas: Deltas, endpoint: Endpoint): Decoder;
  /** Whether each line of the stream is an event's data, as opposed to server-sent events. */
  isJsonLines?: boolean;
}

/** The arguments of a tool call, or their raw text if that is not JSON. */
export function parseArguments(json: string): unknown {
  return json.trim() ? parseOrKeep(json) : {};
}
