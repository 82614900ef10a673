import { createContext, use } from "react";
import type { ChatLink } from "./hooks.ts";

/** What every part of the chat may need. */
export interface ChatEnvironment {
  link: ChatLink;
  /** What a request for a file must carry. A link or an image has the browser's cookie instead. */
  fileHeaders?: Record<string, string>;
  traceHref?(requestId: string): string;
  callsHref?(place: { session: string; turn: string }): string;
}

export const ChatContext = createContext<ChatEnvironment | undefined>(undefined);

export const useChat = (): ChatEnvironment => use(ChatContext) as ChatEnvironment;

/** The chat's address names a `session`, a `view`, or the `agent` of a new chat. */
export const hrefOf = (
  place: { session?: string; view?: "account" | "runs"; agent?: string } = {},
): string => (Object.keys(place).length > 0 ? `?${new URLSearchParams(place)}` : location.pathname);
