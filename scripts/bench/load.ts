// The same work for every server and protocol: sessions side by side, each taking its turns in a row.
import { percentile } from "./measure.ts";
import { LAST_WORD } from "./mock.ts";

/** One conversation. `say` gives the whole answer, and calls `onText` as its pieces come. */
export interface Talker {
  say(prompt: string, onText?: (text: string) => void): Promise<string>;
  close(): void;
}

export interface Load {
  turnsPerSecond: number;
  firstTokenP99: number;
}

/** Opening the sessions is part of the time. */
export async function runLoad(open: () => Promise<Talker>, sessions: number, turns: number): Promise<Load> {
  const firstTokens: number[] = [];
  async function converse(): Promise<void> {
    const talker = await open();
    for (let turn = 0; turn < turns; turn++) {
      const sent = performance.now();
      let first: number | undefined;
      const answer = await talker.say(`Question ${turn}`, () => {
        first ??= performance.now() - sent;
      });
      if (!answer.includes(LAST_WORD)) throw new Error(`The answer is not whole: ${answer}`);
      firstTokens.push(first ?? performance.now() - sent);
    }
    talker.close();
  }
  const started = performance.now();
  await Promise.all(Array.from({ length: sessions }, converse));
  const seconds = (performance.now() - started) / 1000;
  return { turnsPerSecond: (sessions * turns) / seconds, firstTokenP99: percentile(firstTokens, 0.99) };
}

/** A session of `ab serve`, new unless `earlier` names one, on a WebSocket of its own. It keeps no frames, so that it can run for long. */
export async function socketTalker(
  { url, token }: { url: string; token: string },
  earlier?: string,
): Promise<Talker> {
  const socket = new WebSocket(url.replace("http", "ws"), { headers: { authorization: `Bearer ${token}` } });
  let pending = Promise.withResolvers<string>();
  let listener: ((text: string) => void) | undefined;
  socket.onopen = () =>
    earlier
      ? pending.resolve(earlier)
      : socket.send(JSON.stringify({ id: "create", type: "session-create" }));
  socket.onclose = ({ code }) => pending.reject(new Error(`The socket closed with ${code}`));
  socket.onmessage = ({ data }) => {
    const { type, payload } = JSON.parse(data);
    if (type === "assistant.delta") listener?.(payload.token);
    else if (type === "session.started") pending.resolve(payload.sessionId);
    else if (type === "assistant.final") pending.resolve(payload.content);
    else if (type === "error" || type === "question") pending.reject(new Error(data));
  };
  const sessionId = await pending.promise;
  return {
    say(content, onText) {
      pending = Promise.withResolvers();
      listener = onText;
      socket.send(JSON.stringify({ id: "say", type: "session-message", sessionId, content }));
      return pending.promise;
    },
    close: () => socket.close(),
  };
}
