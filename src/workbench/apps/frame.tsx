// An App's frame, its requests for consent and what has passed. It is loaded only when an App is shown.
import type { AppBridge } from "@modelcontextprotocol/ext-apps/app-bridge";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { printable } from "../../wire/text.ts";
import { Card, Choices } from "../ui/card.tsx";
import { Json } from "../ui/content/code.tsx";
import { Disclosure } from "../ui/controls/disclosure.tsx";
import { newId } from "../ui/ids.ts";
import { useTheme } from "../ui/theme.tsx";
import { connectApp } from "./bridge.ts";
import type { ShownCall } from "./calls.ts";

const MAX_NOTES = 100;
const MAX_HEIGHT = 2000;

interface Request {
  id: string;
  name: string;
  args: unknown;
  resolve(isAllowed: boolean): void;
}

interface Note {
  number: number;
  title: string;
  value: unknown;
}

export function AppFrame({ sessionId, preview }: ShownCall): ReactNode {
  const frame = useRef<HTMLIFrameElement>(null);
  const [bridge, setBridge] = useState<AppBridge>();
  const [requests, setRequests] = useState<Request[]>([]);
  const [notes, setNotes] = useState<Note[]>([]);
  const [height, setHeight] = useState(320);
  const theme = useTheme();

  useEffect(() => {
    if (!frame.current?.contentWindow) return;
    let number = 0;
    const connected = connectApp(
      frame.current.contentWindow,
      { sessionId, preview },
      {
        async consent(name, args, signal) {
          const { promise, resolve } = Promise.withResolvers<boolean>();
          const request = { id: newId("call"), name, args, resolve };
          signal.addEventListener("abort", () => resolve(false));
          if (signal.aborted) return false;
          setRequests((all) => [...all, request]);
          return promise.finally(() => setRequests((all) => all.filter((other) => other !== request)));
        },
        note(title, value) {
          const note = { number: ++number, title, value };
          setNotes((all) => [...all, note].slice(-MAX_NOTES));
        },
      },
    );
    connected.addEventListener(
      "sizechange",
      ({ height }) => height && setHeight(Math.min(height, MAX_HEIGHT)),
    );
    setBridge(connected);
    return () => void connected.close();
  }, [sessionId, preview]);

  useEffect(() => bridge?.setHostContext({ platform: "web", displayMode: "inline", theme }), [bridge, theme]);

  const [request] = requests;
  return (
    <>
      <div className="scroll stack">
        {/* It loads only once the bridge listens, so that its first message is not missed. */}
        <iframe
          ref={frame}
          className="app"
          title="App"
          sandbox={preview.frame.sandbox}
          src={bridge && preview.frame.src}
          height={height}
        />
        {notes.map(({ number, title, value }) => (
          <Disclosure key={number} summary={<span className="clipped">{title}</span>}>
            <Json value={value} />
          </Disclosure>
        ))}
      </div>
      {request && (
        <Card key={request.id} className="consent" label="Consent">
          <h2>
            Let the App call <code>{printable(request.name)}</code>?
          </h2>
          <Json value={request.args ?? {}} />
          <Choices
            choices={[
              ["Allow", true],
              ["Deny", false],
            ]}
            onChoose={request.resolve}
          />
        </Card>
      )}
    </>
  );
}
