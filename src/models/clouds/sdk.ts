// Requests that a cloud must sign or rewrite go through its vendor's client.
import { LONGEST_TIMER_MS } from "../../system/waiting.ts";
import type { Endpoint, Post } from "../format.ts";
import { postThrough, sendWatched } from "../post.ts";

export const CLIENT_OPTIONS = {
  fetch: sendWatched,
  maxRetries: 0,
  timeout: LONGEST_TIMER_MS,
  logLevel: "off",
} as const;

/** What Anthropic's and OpenAI's clients have in common. They hand a request's `fetchOptions` on to `fetch`. */
interface Client {
  post(path: string, options: { body: string; stream: true }): { asResponse(): Promise<Response> };
}

export function poster(client: Client, path: string, endpoint: Endpoint): Post {
  // This drops ANTHROPIC_CUSTOM_HEADERS and OPENAI_CUSTOM_HEADERS, which may hold the token of another
  // program's gateway. The clients read them from the process, and would send them to every provider.
  (client as Client & { _options: { defaultHeaders?: unknown } })._options.defaultHeaders = undefined;
  return postThrough((request) => client.post(path, { ...request, stream: true }).asResponse(), endpoint);
}
