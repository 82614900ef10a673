// Who the page is: the holder of a token, or whoever the browser has signed in as.
import { useEffect, useState } from "react";
import type { PageSession } from "../../wire/serving/sign-in.ts";
import type { LinkState } from "../chat/socket.ts";

/** In `sessionStorage`, so that a token does not outlive its tab. */
const TOKEN_KEY = "ab-token";
const RENEW_MS = 5 * 60_000;

export const keptToken = (): string => sessionStorage.getItem(TOKEN_KEY) ?? "";
export const keepToken = (token: string): void => sessionStorage.setItem(TOKEN_KEY, token);

/** Gives the value of `#name=…`, and takes it out of the address bar. */
export function takeFragment(name: string): string | undefined {
  if (!location.hash.startsWith(`#${name}=`)) return undefined;
  const value = location.hash.slice(name.length + 2);
  history.replaceState(null, "", location.pathname + location.search);
  return value;
}

/** The printed link has the token in its fragment, which no server or proxy sees. */
export function takeLinkedToken(): boolean {
  const token = takeFragment("token");
  if (token) keepToken(token);
  return Boolean(token);
}

export const headersOf = (token?: string): Record<string, string> =>
  token ? { authorization: `Bearer ${token}` } : {};

async function post(path: string, token?: string): Promise<Response> {
  const response = await fetch(path, {
    method: "POST",
    headers: headersOf(token),
    // A sign-out must arrive even if the tab is closed.
    keepalive: true,
  });
  if (response.ok) return response;
  throw new Error(`The server answered ${response.status}.`);
}

export const signOut = (): Promise<unknown> => post("auth/sign-out");

/**
 * Keeps the browser's cookie that of this tab's user, so that links and images work without a token.
 * Undefined until the server has first been asked.
 */
export function usePageSession(token: string, state: LinkState): PageSession | undefined {
  const [session, setSession] = useState<PageSession>();
  useEffect(() => {
    if (state === "connecting") return;
    const load = (): Promise<void> =>
      post("auth/session", state === "online" ? token : undefined)
        .then((response) => response.json())
        .then(setSession, () => setSession((known) => known ?? {}));
    void load();
    if (state !== "online") return;
    const timer = setInterval(() => token && load(), RENEW_MS);
    addEventListener("focus", load);
    return () => {
      clearInterval(timer);
      removeEventListener("focus", load);
    };
  }, [token, state]);
  return session;
}
