import type { ReactNode } from "react";
import type { SkillFileReply, SkillReply } from "../../wire/dev/project.ts";
import { url } from "../client/api.ts";
import { useBuilt } from "../client/project.ts";
import { Link, useParameter } from "../ui/address.tsx";
import { Code } from "../ui/content/code.tsx";
import { Markdown } from "../ui/content/markdown.tsx";
import { Section } from "../ui/facts.tsx";
import { formatBytes } from "../ui/format.ts";
import { Badge, Notice } from "../ui/status.tsx";
import { skillHref } from "./branches.ts";

export function Skill({ name }: { name: string }): ReactNode {
  const { data, error } = useBuilt<SkillReply>(url`/api/project/skill?name=${name}`);
  const { skill } = data ?? {};
  const file = useParameter("file");
  return (
    <>
      <header className="bar">
        <h1 className="clipped">{name}</h1>
        <Badge>skill</Badge>
        {skill?.modelInvocable === false && <Badge tone="warn">hidden from the model</Badge>}
        <code className="end clipped muted">{skill?.file}</code>
      </header>
      <Notice>{error}</Notice>
      {skill && (
        <div className="scroll">
          <div className="reading">
            <Section
              title="Description"
              aside={<span className="muted small">The model chooses by this</span>}
            >
              <p>{skill.description}</p>
            </Section>
            {skill.files.length > 0 && (
              <Section title="Files">
                <div className="history short">
                  {[undefined, ...skill.files].map((path) => (
                    <Link
                      key={path ?? ""}
                      className="item"
                      href={skillHref(name, path)}
                      isCurrent={path === file}
                    >
                      <code className="clipped">{path ?? "SKILL.md"}</code>
                    </Link>
                  ))}
                </div>
              </Section>
            )}
            {file ? (
              <SkillFile name={name} path={file} />
            ) : (
              <Section title="Body" aside={<span className="muted small">Sent when the skill is used</span>}>
                <Markdown text={skill.markdown} />
              </Section>
            )}
          </div>
        </div>
      )}
    </>
  );
}

function SkillFile({ name, path }: { name: string; path: string }): ReactNode {
  const { data, error } = useBuilt<SkillFileReply>(url`/api/project/skill/file?name=${name}&file=${path}`);
  if (!data) return <Notice>{error}</Notice>;
  const { size, text } = data.file;
  const View = path.endsWith(".md") ? Markdown : Code;
  return (
    <Section title={path} aside={<span className="muted small">{formatBytes(size)}</span>}>
      {text === undefined ? (
        <p className="muted">It is not text, or is too large to show.</p>
      ) : (
        <View text={text} />
      )}
    </Section>
  );
}
