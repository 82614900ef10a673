import type { Endpoint, Post } from "./format.ts";
import { postTo, type RequestHeaders } from "./post.ts";

/** That of the SDK whose types the format is written against. A test compares the two. */
const API_VERSION = "2026-10-21";

/** Without a key, `headers` must hold the credentials. */
export function connectAnthropic(endpoint: Endpoint, path: string, headers?: RequestHeaders): Post {
  return postTo(endpoint, path, headers, { "anthropic-version": API_VERSION });
}
