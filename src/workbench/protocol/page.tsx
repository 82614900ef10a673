// MCP sessions: open one to a server, try its operations, and read every frame.
import type { ReactNode } from "react";
import { protocolHref, traceHref } from "../../wire/dev/addresses.ts";
import type { McpSession } from "../../wire/dev/mcp.ts";

import { post, remove } from "../client/api.ts";
import { useResource, useTrace } from "../client/hooks.ts";
import { useEpochId } from "../client/project.ts";
import { Link, useParameter } from "../ui/address.tsx";
import { Button } from "../ui/controls/button.tsx";

import { Badge, Dot, Empty, Notice, type Tone } from "../ui/status.tsx";
import { useAction } from "../ui/use-action.ts";
import { Windowed } from "../ui/windowed.tsx";
import { Connector } from "./connector.tsx";
import { Frames } from "./frames.tsx";
import { Operations, type OperationsProps } from "./operations.tsx";
import { sessionPath } from "./sessions.ts";

const TONES: Record<McpSession["state"], Tone> = { open: "ok", dead: "bad", closed: "neutral" };

export function ProtocolPage(): ReactNode {
  const id = useParameter("session");

  const entries = useTrace();
  const news = entries?.findLast(({ kind }) => kind.startsWith("mcp.session."))?.id;
  const { data } = useResource<{ sessions: McpSession[] }>("/api/mcp/sessions", `${id} ${news}`);
  const sessions = data?.sessions ?? [];
  const session = sessions.find((session) => session.id === id);
  const listsVersion =
    entries &&
    (entries.findLast(
      ({ kind, summary, correlation }) =>
        correlation.mcpSessionId === id &&
        (kind === "mcp.session.started" || summary.endsWith("/list_changed")),
    )?.id ??
      "first");
  return (
    <div className="split">
      <aside className="pane side connections">
        <Connector />
        <Windowed label="MCP sessions" items={sessions} rowHeight={32} keyOf={(session) => session.id}>
          {(session) => (
            <Link className="item" href={protocolHref(session.id)} isCurrent={session.id === id}>
              <Dot tone={TONES[session.state]} label={session.state} />
              <span className="grow clipped">{session.binding.serverName}</span>
              <span className="muted small">
                {session.owner === "host" ? session.binding.target : session.owner}
              </span>
            </Link>
          )}
        </Windowed>
      </aside>
      {session ? (
        <SessionView key={id} session={session} listsVersion={listsVersion} />
      ) : (
        <Empty icon="plug" title="Talk MCP to a server">
          <p>
            Connect to one to try its tools, resources and prompts, or choose a session to read its frames.
          </p>
        </Empty>
      )}
    </div>
  );
}

function SessionView({ session, listsVersion }: OperationsProps): ReactNode {
  const { id, binding, connection, owner, state, reason } = session;
  const isDriven = owner === "workbench" && state !== "closed";
  const isStale = useEpochId() !== binding.epochId;
  const { run, isBusy, error } = useAction();
  return (
    <section className="pane">
      <header className="bar">
        <h1 className="clipped">{binding.serverName}</h1>
        {connection.protocolVersion && <Badge>MCP {connection.protocolVersion}</Badge>}
        {state !== "open" && <Badge tone={TONES[state]}>{state}</Badge>}
        {isStale && <Badge tone="warn">earlier build</Badge>}
        <Link className="end" href={traceHref(id)}>
          View trace
        </Link>
        {isDriven && (
          <fieldset className="row" disabled={isBusy}>
            <Button icon="restart" onClick={() => run(() => post(`${sessionPath(id)}/restart`))}>
              Restart
            </Button>
            <Button icon="close" onClick={() => run(() => remove(sessionPath(id)))}>
              Close
            </Button>
          </fieldset>
        )}
      </header>
      <Notice>{error ?? (state === "dead" && `The server is gone: ${reason}.`)}</Notice>
      <div className="split workspace">
        {isDriven && listsVersion && <Operations session={session} listsVersion={listsVersion} />}
        <div className="pane">
          <Frames sessionId={id} />
        </div>
      </div>
    </section>
  );
}
