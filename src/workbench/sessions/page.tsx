// Claude Code and Codex, each in a terminal with the bundle installed.
import { type ReactNode, useState } from "react";
import { hostSessionHref } from "../../wire/dev/addresses.ts";
import type { HostSessionList } from "../../wire/dev/sessions.ts";
import { HOST_TITLES } from "../../wire/hooks.ts";
import { useResource, useTrace } from "../client/hooks.ts";
import { Link, useParameter } from "../ui/address.tsx";
import { formatClock } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { Dot, Notice } from "../ui/status.tsx";
import { statusOf } from "./hosts.ts";
import { Launcher } from "./launcher.tsx";
import { SessionView } from "./session.tsx";

export function SessionsPage(): ReactNode {
  const id = useParameter("session");
  const [changes, setChanges] = useState(0);
  const entries = useTrace() ?? [];
  // The trace tells when a session that is not on show starts or ends.
  const news = entries.findLast(({ source }) => source === "session")?.id;
  const { data, error } = useResource<HostSessionList>("/api/sessions", `${id} ${changes} ${news}`);
  const session = data?.sessions.find((session) => session.id === id);
  return (
    <>
      <header className="bar">
        <h1>Sessions</h1>
        <nav className="row grow strip" aria-label="Sessions">
          {data?.sessions.map((session) => {
            const [tone, standing] = statusOf(session);
            return (
              <Link
                key={session.id}
                className="item"
                href={hostSessionHref(session.id)}
                isCurrent={session.id === id}
              >
                <Dot tone={tone} label={standing} />
                {HOST_TITLES[session.host]}
                <time className="muted small">{formatClock(session.startedAt)}</time>
              </Link>
            );
          })}
        </nav>
        {id && (
          <Link className="button" href="/sessions">
            <Icon name="plus" />
            New session
          </Link>
        )}
      </header>
      <Notice>{error}</Notice>
      {id && (
        <SessionView
          key={id}
          id={id}
          session={session}
          entries={entries}
          onChange={() => setChanges((count) => count + 1)}
        />
      )}
      {!id && data && <Launcher hosts={data.hosts} />}
    </>
  );
}
