import { type ReactNode, useEffect, useState } from "react";
import type { McpSession } from "../../wire/dev/mcp.ts";
import { describeError } from "../../wire/failure.ts";
import type { Loaded } from "../client/hooks.ts";
import { InputForm } from "../form/input-form.tsx";
import { Json } from "../ui/content/code.tsx";
import { Section } from "../ui/facts.tsx";
import { LabelledSelect } from "../ui/select.tsx";
import { Notice } from "../ui/status.tsx";
import { Tabs } from "../ui/tabs.tsx";
import { useAction } from "../ui/use-action.ts";
import { LISTS, type Listed, type McpList } from "./lists.ts";
import { cancelOperations, operate } from "./sessions.ts";

type View = keyof typeof LISTS | "Server";

const NAMES = Object.keys(LISTS) as (keyof typeof LISTS)[];

export function Operations({ session: { id, connection } }: { session: McpSession }): ReactNode {
  const offered = NAMES.filter((name) => connection.capabilities?.[LISTS[name].capability]);
  const [view, setView] = useState<View>(offered[0] ?? "Server");
  return (
    <section className="pane inputs" aria-label="Operations">
      <header className="bar">
        <Tabs label="List" names={[...offered, "Server"]} current={view} onChange={setView} />
      </header>
      <div className="scroll stack">
        {view === "Server" ? (
          <Json value={connection} />
        ) : (
          <Listing key={view} sessionId={id} kind={LISTS[view]} />
        )}
      </div>
    </section>
  );
}

interface ListingProps {
  sessionId: string;
  kind: McpList;
}

function Listing({ sessionId, kind }: ListingProps): ReactNode {
  const [{ data: items, error }, setLoaded] = useState<Loaded<Listed[]>>({});
  const [place, setPlace] = useState("0");
  useEffect(() => {
    operate<Listed[]>(sessionId, { operation: kind.list }).then(
      (data) => setLoaded({ data }),
      (error) => setLoaded({ error: describeError(error) }),
    );
  }, [sessionId, kind]);

  if (!items) return <Notice>{error}</Notice>;
  const item = items[Number(place)];
  if (!item) return <p className="muted">The server lists none.</p>;
  const options = items.map(({ name }, index) => [String(index), name] as const);
  return (
    <>
      <LabelledSelect label="Name" options={options} value={place} onChange={setPlace} />
      <Trial key={place} sessionId={sessionId} kind={kind} item={item} />
    </>
  );
}

function Trial({ sessionId, kind, item }: ListingProps & { item: Listed }): ReactNode {
  const [result, setResult] = useState<unknown>();
  const action = useAction();
  async function run(input: unknown): Promise<void> {
    setResult(undefined);
    setResult(await operate(sessionId, kind.operationFor(item, input as Record<string, string>)));
  }
  return (
    <>
      {item.description && <p className="muted">{item.description}</p>}
      <InputForm
        {...kind.formFor(item)}
        isBusy={action.isBusy}
        onRun={(input) => action.run(() => run(input))}
        onCancel={action.isBusy ? () => action.run(() => cancelOperations(sessionId)) : undefined}
      />
      <Notice>{action.error}</Notice>
      {result !== undefined && (
        <Section title="Result">
          <Json value={result} />
        </Section>
      )}
    </>
  );
}
