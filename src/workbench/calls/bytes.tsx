import { type ReactNode, useEffect, useState } from "react";
import type { CallDetail } from "../../wire/dev/calls.ts";
import { describeError } from "../../wire/failure.ts";
import { printable } from "../../wire/text.ts";
import { send, url } from "../client/api.ts";
import type { Loaded } from "../client/hooks.ts";
import { Code } from "../ui/content/code.tsx";
import { Disclosure } from "../ui/controls/disclosure.tsx";
import { Facts } from "../ui/facts.tsx";
import { formatBytes } from "../ui/format.ts";
import { Notice } from "../ui/status.tsx";

const ABSENT = {
  request: "Nothing was sent: the model is a script, or the call ended before its request left.",
  reply: "Nothing has come from the network.",
};

function useText(path: string | undefined, version: unknown): Loaded<string> {
  const [loaded, setLoaded] = useState<Loaded<string>>({});
  useEffect(() => {
    if (!path) return;
    const loading = new AbortController();
    send(path, { signal: loading.signal })
      .then(async (response) => setLoaded({ data: await response.text() }))
      .catch((error) => loading.signal.aborted || setLoaded({ error: describeError(error) }));
    return () => loading.abort();
  }, [path, version]);
  return loaded;
}

/** One side of a call, as it crossed the network. */
export function Bytes({ call, side }: { call: CallDetail; side: "request" | "reply" }): ReactNode {
  const message = call[side];
  const path = url`/api/calls/${call.id}/${side}`;
  const { data, error } = useText(message && path, message?.bytes);
  return (
    <section className="stack parts" aria-label="Exact bytes">
      <header className="row">
        <h3 className="grow muted">Exact bytes</h3>
        {message && (
          <a href={path} download={`${call.id}-${side}.txt`}>
            Download {formatBytes(message.bytes)}
          </a>
        )}
      </header>
      {message ? (
        <Disclosure summary={<code className="clipped">{printable(message.line)}</code>}>
          <Facts>{message.headers}</Facts>
        </Disclosure>
      ) : (
        <p className="muted">{ABSENT[side]}</p>
      )}
      <Notice>{error}</Notice>
      <Notice tone="warn">{message?.isMasked && "It held a secret, which is shown as [redacted]."}</Notice>
      <Notice tone="warn">
        {message?.isCut && "It was longer than is kept, so this is only its start."}
      </Notice>
      {data !== undefined && <Code text={data} />}
    </section>
  );
}
