// Draws an Agent Document.
import type { ReactNode } from "react";
import type { DocumentNode, ProgressReport } from "../../wire/dev/document.ts";
import { Code, Json } from "../ui/content/code.tsx";
import { Markdown, OutsideLink } from "../ui/content/markdown.tsx";
import { Media } from "../ui/content/media.tsx";
import { Disclosure } from "../ui/controls/disclosure.tsx";
import { Facts } from "../ui/facts.tsx";
import { Notice } from "../ui/status.tsx";

export function DocumentView({ node }: { node: DocumentNode }): ReactNode {
  switch (node.kind) {
    case "result": {
      const children = node.children.map((child, place) => <DocumentView key={place} node={child} />);
      if (!node.title) return children;
      return <Disclosure summary={<code className="clipped">{node.title}</code>}>{children}</Disclosure>;
    }
    case "markdown":
      return <Markdown text={node.text} />;
    case "text":
      return <Code text={node.text} />;
    case "context":
      return <Facts>{{ "For the model": <Code text={node.text} /> }}</Facts>;
    case "json":
      return <Json value={node.value} />;
    case "progress":
      return <ProgressView {...node} />;
    case "image":
    case "audio":
      return <Media mimeType={node.mimeType} data={node.data} />;
    case "resource":
      return <Facts>{{ [node.name]: <OutsideLink href={node.uri}>{node.uri}</OutsideLink> }}</Facts>;
    case "error":
      return <Notice>{`${node.message} [${node.code}]`}</Notice>;
  }
}

export function ProgressView({ completed, total, message }: ProgressReport): ReactNode {
  return (
    <label className="row muted">
      <progress value={total ? completed : undefined} max={total} />
      <span className="grow">{message}</span>
      {total ? `${completed} of ${total}` : null}
    </label>
  );
}
