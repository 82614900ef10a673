import type { ReactNode } from "react";
import { callsHref } from "../../wire/dev/addresses.ts";
import type { CallDetail, CallList } from "../../wire/dev/calls.ts";
import { url } from "../client/api.ts";
import { useResource, useTrace } from "../client/hooks.ts";
import { Link, useParameter } from "../ui/address.tsx";
import { formatCount } from "../ui/format.ts";
import { useIsNarrow } from "../ui/screen.ts";
import { Empty, Notice } from "../ui/status.tsx";
import { CallView } from "./call.tsx";
import { CallRows } from "./rows.tsx";

export function CallsPage(): ReactNode {
  const session = useParameter("session");
  const turn = useParameter("turn");
  const named = useParameter("call");
  const isNarrow = useIsNarrow();
  const latest = useTrace()?.findLast(({ kind }) => kind.startsWith("kernel.model."))?.sequence;
  const list = useResource<CallList>(session ? url`/api/calls?sessionId=${session}` : "/api/calls", latest);
  const { calls = [], dropped = 0 } = list.data ?? {};
  const ofTurn = calls.find(({ requestId }) => requestId === turn);
  const id = named ?? ofTurn?.id;
  const status = calls.find((call) => call.id === id)?.status;
  const { data, error } = useResource<{ call: CallDetail }>(id && url`/api/calls/${id}`, status);

  return (
    <div className="split">
      {!(isNarrow && id) && (
        <nav className="pane picker" aria-label="Model calls">
          <header className="bar">
            <h1 className="grow">Model calls</h1>
            {session && <Link href={callsHref({})}>All chats</Link>}
          </header>
          <Notice>{list.error}</Notice>
          <Notice tone="warn">
            {list.data && turn && !id && "That turn called no model, or its calls are no longer kept."}
          </Notice>
          <div className="scroll">
            <CallRows calls={calls} current={id} session={session} />
            {list.data && calls.length === 0 && <p className="hint">None since ab dev started.</p>}
            {dropped > 0 && (
              <p className="hint">{formatCount(dropped, "earlier call")} made room for these.</p>
            )}
          </div>
        </nav>
      )}
      {id && (
        <section className="pane" aria-label="Model call">
          <Notice tone="warn">{error}</Notice>
          {data && <CallView call={data.call} session={session} />}
        </section>
      )}
      {!id && !isNarrow && (
        <Empty icon="search" title="See why the agent did something">
          <p>
            Choose a call for its exact request and reply, its cost, and what changed since the one before.
          </p>
        </Empty>
      )}
    </div>
  );
}
