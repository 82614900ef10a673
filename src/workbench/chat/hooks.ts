import { useCallback, useEffect, useMemo, useState, useSyncExternalStore } from "react";
import { describeError } from "../../wire/failure.ts";
import { paced } from "../ui/pacing.ts";
import { type Followed, Follower } from "./follower.ts";
import { ChatSocket, type Fields, isLost, type LinkState, type Replies, type Reply } from "./socket.ts";

export interface ChatLink {
  socket: ChatSocket;
  state: LinkState;
}

export function useChatLink(path: string, token?: string): ChatLink {
  const [state, setState] = useState<LinkState>("connecting");
  const socket = useMemo(() => new ChatSocket(path, token, setState), [path, token]);
  useEffect(() => {
    socket.open();
    return () => socket.close();
  }, [socket]);
  return useMemo(() => ({ socket, state }), [socket, state]);
}

export interface Asked<Data> {
  data?: Data;
  error?: string;
  reload(): void;
}

/** The server's answer to a message, which is sent on each connection and when its fields change. Without fields, none. */
export function useReply<Type extends keyof Replies>(
  { socket, state }: ChatLink,
  type: Type,
  fields?: Fields<Type>,
): Asked<Reply<Type>> {
  const [answer, setAnswer] = useState<{ data?: Reply<Type>; error?: string }>({});
  const [round, setRound] = useState(0);
  const json = JSON.stringify(fields);
  useEffect(() => {
    if (!json) setAnswer({});
    if (!json || state !== "online") return;
    let isCurrent = true;
    socket.request(type, JSON.parse(json)).then(
      (data) => isCurrent && setAnswer({ data }),
      (error) =>
        isCurrent && !isLost(error) && setAnswer(({ data }) => ({ data, error: describeError(error) })),
    );
    return () => {
      isCurrent = false;
    };
  }, [socket, state, type, json, round]);
  return { ...answer, reload: useCallback(() => setRound((count) => count + 1), []) };
}

/** Nothing tells a connection of what the user does on another device. */
const POLL_MS = 10_000;

/** The frames after which a list of sessions or runs looks different. */
const CHANGES = [
  "turn.started",
  "question",
  "question.closed",
  "assistant.final",
  "session.interrupted",
  "session.deleted",
];

/** Calls `reload` when this connection hears of a change, and now and then while the page is in view. */
export function useFreshness(socket: ChatSocket, reload: () => void): void {
  useEffect(() => {
    const load = paced(() => document.hidden || reload());
    const stop = socket.listen((frame) => {
      const hasFailed = frame.type === "error" && "sessionId" in frame && frame.sessionId;
      if (hasFailed || CHANGES.includes(frame.type)) load.request();
    });
    const timer = setInterval(load.request, POLL_MS);
    addEventListener("focus", load.request);
    return () => {
      stop();
      load.cancel();
      clearInterval(timer);
      removeEventListener("focus", load.request);
    };
  }, [socket, reload]);
}

export function useTranscript(
  { socket, state }: ChatLink,
  sessionId?: string,
): Followed & { loadEarlier(): void } {
  const follower = useMemo(() => new Follower(socket, sessionId ?? ""), [socket, sessionId]);
  useEffect(
    () => (sessionId && state === "online" ? follower.follow() : undefined),
    [follower, sessionId, state],
  );
  const followed = useSyncExternalStore(follower.subscribe, follower.snapshot);
  return { ...followed, loadEarlier: () => void follower.loadEarlier() };
}
