import { type ReactNode, useState } from "react";
import type { Answer, Approval, Risk } from "../../wire/events.ts";
import { withoutLink } from "../../wire/serving/logins.ts";
import type { QuestionFrame } from "../../wire/serving/socket.ts";
import { printable } from "../../wire/text.ts";
import { Card, Choices } from "../ui/card.tsx";
import { Json } from "../ui/content/code.tsx";
import { Button } from "../ui/controls/button.tsx";
import { Badge, Notice, type Tone } from "../ui/status.tsx";
import { useAction } from "../ui/use-action.ts";
import { Diff } from "./diff.tsx";
import { LoginAnswer, SecretAnswer } from "./secret.tsx";
import type { ChatSocket } from "./socket.ts";

const RISK_TONES: Record<Risk, Tone> = { low: "neutral", medium: "warn", high: "bad" };

function choicesOf(approval?: Approval): [string, Answer][] {
  if (!approval)
    return [
      ["Yes", true],
      ["No", false],
    ];
  const always: [string, Answer][] = approval.rules[0] ? [["Allow for this chat", "always"]] : [];
  return [["Allow", true], ...always, ["Deny", false]];
}

/** An approval, or something that the agent wants to know. Give it the question's id as its `key`. */
export function Question({ question, socket }: { question: QuestionFrame; socket: ChatSocket }): ReactNode {
  const { sessionId, requestId, binding, approval, agent, questionType } = question;
  const action = useAction();
  const answer = (answer: Answer): void =>
    action.run(async () => {
      const { success } = await socket.request("session-answer", { sessionId, requestId, binding, answer });
      if (!success) throw new Error("This is no longer being asked, so your answer was not taken.");
    });

  return (
    <Card label={approval ? "Approval" : "Question"}>
      {approval ? (
        <Request approval={approval} />
      ) : (
        <p className="asked" dir="auto">
          {printable(withoutLink(question))}
        </p>
      )}
      {agent && <p className="muted">Asked by the subagent {agent}.</p>}
      <fieldset className="row wrap" disabled={action.isBusy}>
        {questionType === "input" ? (
          <InputAnswer question={question} onAnswer={answer} />
        ) : (
          <Choices choices={choicesOf(approval)} onChoose={answer} />
        )}
      </fieldset>
      {approval?.rules[0] && (
        <p className="muted small">
          Allowing it for this chat adds <code>{printable(approval.rules.join(", "))}</code>.
        </p>
      )}
      <Notice>{action.error}</Notice>
    </Card>
  );
}

function Request({ approval: { tool, risk, reason, change, args } }: { approval: Approval }): ReactNode {
  return (
    <>
      <div className="row">
        <h2 className="grow">
          Allow <code>{printable(tool)}</code>?
        </h2>
        <Badge tone={RISK_TONES[risk]}>{risk} risk</Badge>
      </div>
      {reason && <p className="muted">{printable(reason)}</p>}
      {change ? <Diff change={change} /> : <Json value={args} />}
    </>
  );
}

function InputAnswer({
  question,
  onAnswer,
}: {
  question: QuestionFrame;
  onAnswer(answer: Answer): void;
}): ReactNode {
  if (question.link) return <LoginAnswer link={question.link} onAnswer={onAnswer} />;
  return question.secret ? (
    <SecretAnswer label="Secret" isFirst onAnswer={onAnswer} />
  ) : (
    <TextAnswer onAnswer={onAnswer} />
  );
}

function TextAnswer({ onAnswer }: { onAnswer(answer: string): void }): ReactNode {
  const [text, setText] = useState("");
  return (
    <form className="row grow" action={() => onAnswer(text)}>
      <input
        className="grow"
        aria-label="Your answer"
        data-first
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      <Button look="primary" type="submit">
        Answer
      </Button>
    </form>
  );
}
