import { type ReactNode, useEffect, useState } from "react";
import type { McpSession } from "../../wire/dev/mcp.ts";
import { describeError } from "../../wire/failure.ts";
import type { Loaded } from "../client/hooks.ts";
import { InputForm } from "../form/input-form.tsx";
import { useView } from "../ui/address.tsx";
import { Json } from "../ui/content/code.tsx";
import { LabelledSelect } from "../ui/controls/select.tsx";
import { Tabs } from "../ui/controls/tabs.tsx";
import { Section } from "../ui/facts.tsx";
import { Notice } from "../ui/status.tsx";
import { useAction } from "../ui/use-action.ts";
import { LISTS, type Listed, type McpList } from "./lists.ts";
import { cancelOperations, operate } from "./sessions.ts";

type View = keyof typeof LISTS | "Server";

const NAMES = Object.keys(LISTS) as (keyof typeof LISTS)[];

export interface OperationsProps {
  session: McpSession;
  /** Changes when the server starts again, or says that a list has changed. */
  listsVersion?: string;
}

export function Operations({ session: { id, connection }, listsVersion }: OperationsProps): ReactNode {
  const offered = NAMES.filter((name) => connection.capabilities?.[LISTS[name].capability]);
  const [view, setView] = useView<View>("list", offered[0] ?? "Server", [...offered, "Server"]);
  return (
    <section className="pane inputs" aria-label="Operations">
      <header className="bar">
        <Tabs label="List" names={[...offered, "Server"]} current={view} onChange={setView} />
      </header>
      <div className="scroll stack">
        {view === "Server" ? (
          <Json value={connection} />
        ) : (
          <Listing key={view} sessionId={id} kind={LISTS[view]} version={listsVersion} />
        )}
      </div>
    </section>
  );
}

interface ListingProps {
  sessionId: string;
  kind: McpList;
}

function Listing({ sessionId, kind, version }: ListingProps & { version?: string }): ReactNode {
  const [{ data: items, error }, setLoaded] = useState<Loaded<Listed[]>>({});
  const [chosen, setChosen] = useView("name", "");
  useEffect(() => {
    let isWanted = true;
    operate<Listed[]>(sessionId, { operation: kind.list }).then(
      (data) => isWanted && setLoaded({ data }),
      (error) => isWanted && setLoaded({ error: describeError(error) }),
    );
    return () => {
      isWanted = false;
    };
  }, [sessionId, kind, version]);

  if (!items) return <Notice>{error}</Notice>;
  // A place in the list would name another item once the list has changed.
  const keyOf = ({ name, uri, uriTemplate }: Listed): string => uri ?? uriTemplate ?? name;
  const item = items.find((each) => keyOf(each) === chosen) ?? items[0];
  if (!item) return <p className="muted">The server lists none.</p>;
  const options = items.map((each) => [keyOf(each), each.name] as const);
  return (
    <>
      <LabelledSelect label="Name" options={options} value={keyOf(item)} onChange={setChosen} />
      <Trial key={keyOf(item)} sessionId={sessionId} kind={kind} item={item} />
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
