// What the server, the chat page and the terminal agree on about a question for a login or a secret.
import type { Question } from "../events.ts";

/** Where a browser comes back to from a login, below the server's public address. */
export const LOGIN_RETURN_PATH = "mcp-login";

/** The `BroadcastChannel` between that page and the chat. */
export const LOGIN_CHANNEL = "ab-login";

/** Starts the id of a secret question, so that a replica which only passes the answer on knows it for one. */
export const SECRET_QUESTION = "secret";

/** A login's text ends in its link, for clients that know nothing of `link`. Others show the two apart. */
export const withoutLink = ({ question, link }: Pick<Question, "question" | "link">): string =>
  link ? question.replace(`\n${link}`, "") : question;
