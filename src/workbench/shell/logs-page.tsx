import type { ReactNode } from "react";
import { traceHref } from "../../wire/dev/addresses.ts";
import type { DevLogRecord } from "../../wire/dev/logs.ts";
import { feedOf, useStream } from "../client/hooks.ts";
import { Link, useView } from "../ui/address.tsx";
import { Code } from "../ui/content/code.tsx";
import { matches, Search } from "../ui/controls/search.tsx";
import { Select } from "../ui/controls/select.tsx";
import { Facts } from "../ui/facts.tsx";
import { Feed, GapNotice } from "../ui/feed.tsx";
import { Empty, type Tone } from "../ui/status.tsx";

type Level = DevLogRecord["level"];

/** From the least severe. */
const TONES: Record<Level, Tone> = { debug: "neutral", info: "neutral", warning: "warn", error: "bad" };
const LEVELS = Object.keys(TONES) as Level[];

const LOGS = feedOf<DevLogRecord>(true);

export function LogsPage(): ReactNode {
  const { data: records = [] } = useStream("/api/logs/stream", LOGS);
  const [query, setQuery] = useView("q", "");
  const [least, setLeast] = useView("level", "debug", LEVELS);
  const shown = records.filter(
    ({ level, kind, summary, context, details }) =>
      LEVELS.indexOf(level) >= LEVELS.indexOf(least) &&
      matches(query, kind, details.text ?? summary, ...Object.values(context)),
  );
  const options = LEVELS.map((level) => [level, level === "debug" ? "All levels" : `From ${level}`] as const);
  return (
    <>
      <header className="bar">
        <h1 className="grow">Raw logs</h1>
        <Search label="Filter the logs" value={query} onChange={setQuery} />
        <Select label="Level" options={options} value={least} onChange={setLeast} />
      </header>
      <GapNotice items={records} />
      {shown.length > 0 ? (
        <Feed label="Log records" items={shown} row={summaryOf} details={detailsOf} />
      ) : (
        <Empty icon="list" title="No records to show">
          <p>Builds, MCP servers, and whatever the bundle's tools and hooks print are logged here.</p>
        </Empty>
      )}
    </>
  );
}

function summaryOf({ level, context, summary }: DevLogRecord): ReactNode {
  return (
    <>
      <span className={`column small toned ${TONES[level]}`}>{level}</span>
      <span className="column wide small muted clipped">{context.source}</span>
      <code className="grow clipped">{summary}</code>
    </>
  );
}

function detailsOf({ kind, summary, context, details }: DevLogRecord): ReactNode {
  const correlation = context.correlationId ?? context.invocationId ?? context.mcpSessionId;
  const trace = correlation && <Link href={traceHref(correlation)}>View trace</Link>;
  return (
    <>
      <Code text={details.text ?? summary} />
      <Facts>{{ kind, ...context, trace }}</Facts>
    </>
  );
}
