import { BaseAnthropic } from "@anthropic-ai/sdk/client";
import type { Endpoint, Post } from "./format.ts";
import { CLIENT_OPTIONS, poster, type RequestHeaders } from "./sdk.ts";

/** Without a key, `headers` must hold the credentials. */
export function connectAnthropic(endpoint: Endpoint, path: string, headers?: RequestHeaders): Post {
  // Given no key at all, the client would look for one in the process and in the user's files.
  const apiKey = endpoint.key ?? "none";
  const client = new BaseAnthropic({
    ...CLIENT_OPTIONS,
    baseURL: endpoint.url,
    apiKey,
    openTelemetry: false,
  });
  return poster(client, path, endpoint, headers);
}
