import { type ReactNode, useMemo } from "react";
import { TRACE_SOURCES, type TraceSource } from "../../wire/dev/trace.ts";
import { useTrace } from "../client/hooks.ts";
import { navigate, useParameter, useView } from "../ui/address.tsx";
import { Button } from "../ui/controls/button.tsx";
import { matches, Search } from "../ui/controls/search.tsx";
import { Select } from "../ui/controls/select.tsx";
import { GapNotice } from "../ui/feed.tsx";
import { Empty } from "../ui/status.tsx";
import { SpanDetails } from "./details.tsx";
import { groupsOf, isCorrelated, type Span, spansOf } from "./spans.ts";
import { Waterfall } from "./waterfall.tsx";

const STATUSES = [["", "Any status"], "error", "running", "ok"] as const;

export function TracePage(): ReactNode {
  const entries = useTrace();
  const correlation = useParameter("correlation");
  const [query, setQuery] = useView("q", "");
  const [source, setSource] = useView<TraceSource | "">("source", "", TRACE_SOURCES);
  const [status, setStatus] = useView("status", "");
  const [chosenId, setChosenId] = useView("entry", "");

  const spans = useMemo(() => spansOf(entries ?? []), [entries]);
  const chosen = spans.find(({ first }) => first.id === chosenId);
  function passes(span: Span): boolean {
    const { first, last } = span;
    return (
      (!correlation || isCorrelated(span, correlation)) &&
      (!source || first.source === source) &&
      (!status || last.status === status) &&
      (!query ||
        matches(
          query,
          first.kind,
          first.summary,
          last.kind,
          last.summary,
          ...Object.values({ ...Object(first.details), ...Object(last.details) }).map(String),
          ...Object.values(first.correlation),
        ))
    );
  }
  const groups = groupsOf(spans.filter(passes));

  return (
    <div className="split">
      <section className="pane">
        <header className="bar">
          <h1>Trace</h1>
          <span className="grow row">
            {correlation && (
              <>
                <code className="clipped muted">{correlation}</code>
                <Button
                  look="quiet"
                  icon="close"
                  label="Show everything"
                  onClick={() => navigate("/trace")}
                />
              </>
            )}
          </span>
          <Search label="Filter the trace" value={query} onChange={setQuery} />
          <Select
            label="Source"
            options={[["", "Any source"], ...TRACE_SOURCES]}
            value={source}
            onChange={setSource}
          />
          <Select label="Status" options={STATUSES} value={status} onChange={setStatus} />
        </header>
        <GapNotice items={entries ?? []} />
        {groups.length > 0 && (
          <Waterfall
            groups={groups}
            isFiltered={Boolean(correlation || query || source || status)}
            chosen={chosen}
            onChoose={({ first }) => setChosenId(first.id)}
          />
        )}
        {entries && groups.length === 0 && (
          <Empty icon="trace" title={entries.length > 0 ? "Nothing matches" : "Nothing has happened yet"}>
            <p>
              Chat turns, route runs, hooks and MCP calls appear here. The trace starts anew with each run of
              the server.
            </p>
          </Empty>
        )}
      </section>
      {chosen && <SpanDetails span={chosen} onClose={() => setChosenId("")} />}
    </div>
  );
}
