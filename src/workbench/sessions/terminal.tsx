// xterm.js, joined to a host session. It is loaded only when one is shown.
import { FitAddon } from "@xterm/addon-fit";
import { Terminal as Xterm } from "@xterm/xterm";
import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";
import type { HostSession, MAX_TERMINAL_SIZE } from "../../wire/dev/sessions.ts";
import { describeError } from "../../wire/failure.ts";
import { post, url } from "../client/api.ts";
import { follow } from "../client/follow.ts";
import { paced } from "../ui/pacing.ts";
import { Notice } from "../ui/status.tsx";

const MAX_CELLS: typeof MAX_TERMINAL_SIZE = 500;

/** Whole characters, few enough to fit one request whatever they are. */
const INPUT_PIECE = /^.{1,4096}/su;

/** What a host asks of its terminal. The server answers, so that the host hears one answer however many pages watch. */
const QUESTIONS = [
  { final: "c" },
  { final: "c", prefix: ">" },
  { final: "n" },
  { final: "n", prefix: "?" },
  { final: "p", intermediates: "$" },
  { final: "p", intermediates: "$", prefix: "?" },
];

interface Listener {
  onChange(): void;
  onError(message?: string): void;
}

export function Terminal({ id, onChange }: { id: string; onChange(): void }): ReactNode {
  const element = useRef<HTMLDivElement>(null);
  const [error, setError] = useState<string>();
  const changed = useEffectEvent(onChange);
  useEffect(() => {
    if (element.current) return attach(element.current, id, { onChange: changed, onError: setError });
  }, [id]);
  return (
    <>
      <Notice>{error}</Notice>
      <div className="screen">
        <div ref={element} />
      </div>
    </>
  );
}

function open(element: HTMLElement): [Xterm, FitAddon] {
  const { fontFamily, color: foreground, backgroundColor: background } = getComputedStyle(element);
  const terminal = new Xterm({
    fontFamily,
    fontSize: 13,
    scrollback: 5000,
    theme: { foreground, background },
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(element);
  const { parser } = terminal;
  for (const question of QUESTIONS) parser.registerCsiHandler(question, () => true);
  parser.registerDcsHandler({ final: "q", intermediates: "$" }, () => true);
  for (const colour of [4, 10, 11, 12]) parser.registerOscHandler(colour, (text) => text.endsWith("?"));
  // Tab belongs to the host, so F6 is left to the browser as the keyboard's way out.
  terminal.attachCustomKeyEventHandler(({ key }) => key !== "F6");
  terminal.focus();
  return [terminal, fit];
}

function attach(element: HTMLElement, id: string, { onChange, onError }: Listener): () => void {
  const path = url`/api/sessions/${id}`;
  const [terminal, fit] = open(element);
  const report = (error: unknown): void => onError(describeError(error));
  const type = typist(`${path}/input`, report);
  let session: HostSession | undefined;

  // A session has one size, at which every page draws it. The page that is in use chooses it.
  const resize = paced(() => {
    const room = fit.proposeDimensions();
    if (!room || session?.state !== "running" || !document.hasFocus()) return;
    const size = { cols: Math.min(room.cols, MAX_CELLS), rows: Math.min(room.rows, MAX_CELLS) };
    if (size.cols !== session.cols || size.rows !== session.rows) post(`${path}/resize`, size).catch(report);
  });
  const observer = new ResizeObserver(resize.request);
  observer.observe(element, { box: "border-box" });
  addEventListener("focus", resize.request);
  terminal.onKey(resize.request);
  terminal.onData((data) => session?.state === "running" && type(data));

  const stop = follow<{ session: HostSession } | { data: string }>(`${path}/stream`, {
    onOpen() {
      terminal.write("", () => terminal.reset());
      session = undefined;
      onError(undefined);
    },
    onMessage(message) {
      if ("data" in message) {
        return terminal.write(Uint8Array.from(atob(message.data), (character) => character.charCodeAt(0)));
      }
      if (!session) resize.request();
      session = message.session;
      const { cols, rows } = session;
      // After the output that came before, which was made for the old size.
      terminal.write("", () => terminal.resize(cols, rows));
      onChange();
    },
    onError: report,
  });

  return () => {
    stop();
    resize.cancel();
    observer.disconnect();
    removeEventListener("focus", resize.request);
    terminal.dispose();
  };
}

/** Sends input one request at a time, since two at once could arrive in either order. */
function typist(path: string, onError: (error: unknown) => void): (text: string) => Promise<void> {
  let waiting = "";
  return async (text) => {
    const isSending = waiting !== "";
    waiting += text;
    if (isSending) return;
    try {
      while (waiting) {
        const [data = ""] = INPUT_PIECE.exec(waiting) ?? [];
        await post(path, { data });
        waiting = waiting.slice(data.length);
      }
    } catch (error) {
      waiting = "";
      onError(error);
    }
  };
}
