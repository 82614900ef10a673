// Markdown from a bundle, a model or a tool. HTML in it stays text, and nothing that it names is fetched.
import { memo, type ReactNode, useEffect, useRef, useState } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { Boundary } from "../boundary.tsx";
import { Code } from "./code.tsx";

/** Parsing more would freeze the page, so a longer text is shown as it was written. */
const MAX_PARSED_CHARACTERS = 100_000;

/** Streamed text is parsed whole each time, so the longer it gets the less often that is done. */
const CHARACTERS_PER_MS_OF_REST = 50;

const PLUGINS = [remarkGfm];

/** Any other address would be resolved against this server, so it is left as text. */
export function OutsideLink({ href = "", children }: { href?: string; children?: ReactNode }): ReactNode {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

const COMPONENTS: Components = {
  a: OutsideLink,
  img: ({ src, alt }) => <OutsideLink href={String(src)}>[image{alt && `: ${alt}`}]</OutsideLink>,
  pre({ node }) {
    const [code] = node?.children ?? [];
    const [text] = code?.type === "element" ? code.children : [];
    return <Code text={text?.type === "text" ? text.value.trimEnd() : ""} />;
  },
};

const Parsed = memo(function Parsed({ text }: { text: string }): ReactNode {
  const plain = <Code text={text} />;
  if (text.length > MAX_PARSED_CHARACTERS) return plain;
  return (
    <Boundary fallback={plain}>
      <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
        {text}
      </ReactMarkdown>
    </Boundary>
  );
});

export function Markdown({ text }: { text: string }): ReactNode {
  const [settled, setSettled] = useState(text);
  const parsedAt = useRef(0);
  useEffect(() => {
    const due = parsedAt.current + text.length / CHARACTERS_PER_MS_OF_REST;
    const timer = setTimeout(() => {
      parsedAt.current = performance.now();
      setSettled(text);
    }, due - performance.now());
    return () => clearTimeout(timer);
  }, [text]);
  return (
    <div className="markdown">
      <Parsed text={settled} />
    </div>
  );
}
