import type { ReactNode } from "react";
import type { SkillReply } from "../../wire/dev/project.ts";
import { url } from "../client/api.ts";
import { useBuilt } from "../client/project.ts";
import { Markdown } from "../ui/content/markdown.tsx";
import { Section } from "../ui/facts.tsx";
import { Badge, Notice } from "../ui/status.tsx";

export function Skill({ name }: { name: string }): ReactNode {
  const { data, error } = useBuilt<SkillReply>(url`/api/project/skill?name=${name}`);
  const { skill } = data ?? {};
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
            <Section title="Body" aside={<span className="muted small">Sent when the skill is used</span>}>
              <Markdown text={skill.markdown} />
            </Section>
          </div>
        </div>
      )}
    </>
  );
}
