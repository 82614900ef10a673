import type { ReactNode } from "react";
import { traceHref } from "../../wire/dev/addresses.ts";
import { START_GONE } from "../../wire/dev/document.ts";
import { useChatLink, useTranscript } from "../chat/hooks.ts";
import { Question } from "../chat/question.tsx";
import { Link, useView } from "../ui/address.tsx";
import { Code } from "../ui/content/code.tsx";
import { Tabs } from "../ui/controls/tabs.tsx";
import { Section } from "../ui/facts.tsx";
import { formatDuration } from "../ui/format.ts";
import { Badge, Notice } from "../ui/status.tsx";
import { DocumentView, ProgressView } from "./document.tsx";
import { durationOf, type RouteState, statusOf, type Watched } from "./invocation.ts";
import { Projections, RunDetails } from "./run-details.tsx";

const VIEWS = ["Document", "Projections", "Details"] as const;

interface ResultProps extends RouteState {
  id: string;
  isAgent: boolean;
}

export function Result({ id, isAgent, current, watched: { data, error }, printed }: ResultProps): ReactNode {
  const [chosen, setChosen] = useView("view", "Document", VIEWS);

  if (error || !data) return <Notice>{error}</Notice>;
  const { final } = data;
  const view = final ? chosen : "Document";
  const [tone, standing] = statusOf(final);
  return (
    <>
      <header className="bar">
        <Badge tone={tone}>{standing}</Badge>

        <span className="grow clipped muted">{final && formatDuration(durationOf(final))}</span>
        <Link href={traceHref(id)}>View trace</Link>
        {final && <Tabs label="View" names={VIEWS} current={view} onChange={setChosen} />}
      </header>
      <div className="scroll stack" key={id}>
        {view === "Document" && <Rendered {...data} isAgent={isAgent} />}
        {final && view === "Projections" && <Projections {...final.projection} />}
        {final && view === "Details" && <RunDetails invocation={final} />}
        {view === "Document" && printed.length > 0 && (
          <Section title="Printed">
            <Code text={printed.map(({ summary, details }) => details.text ?? summary).join("\n")} />
          </Section>
        )}
        {!final && current?.sessionId && <OpenQuestion sessionId={current.sessionId} />}
      </div>
    </>
  );
}

function Rendered({ render, isCut, final, isAgent }: Watched & { isAgent: boolean }): ReactNode {
  const document = final?.document ?? render.document;
  // A failed run's document already says why.
  const diagnostics = final?.document?.status === "failed" ? [] : final?.diagnostics;
  return (
    <>
      <Notice tone="neutral">
        {final?.projection.model &&
          "This is too long for a model, which would get only its start and end. See Projections."}
      </Notice>
      {document && <DocumentView node={document.root} />}
      {isCut && !final?.document && <DocumentView node={START_GONE} />}
      {render.draft && !final?.document && (
        <DocumentView node={{ kind: isAgent ? "markdown" : "text", text: render.draft }} />
      )}
      {!final && render.progress && <ProgressView {...render.progress} />}
      {diagnostics?.map((diagnostic) => (
        <DocumentView key={diagnostic.message} node={{ kind: "error", ...diagnostic }} />
      ))}
    </>
  );
}

/** An agent's questions come on the chat socket, in the session that its invocation names. */
function OpenQuestion({ sessionId }: { sessionId: string }): ReactNode {
  const link = useChatLink("/api/chat");
  const { question } = useTranscript(link, sessionId).transcript;
  return question && <Question key={question.requestId} question={question} socket={link.socket} />;
}
