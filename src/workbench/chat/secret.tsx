import { type ReactNode, useEffect, useEffectEvent, useState } from "react";
import type { Answer } from "../../wire/events.ts";
import { LOGIN_CHANNEL } from "../../wire/serving/logins.ts";
import { Button } from "../ui/controls/button.tsx";

interface AnswerProps {
  onAnswer(answer: Answer): void;
}

export function SecretAnswer({
  label,
  isFirst,
  onAnswer,
}: AnswerProps & { label: string; isFirst?: boolean }): ReactNode {
  return (
    <form className="row grow" action={(form) => onAnswer(String(form.get("secret")))}>
      <input
        className="grow"
        name="secret"
        data-first={isFirst || undefined}
        type="password"
        autoComplete="off"
        aria-label={label}
        placeholder={label}
        required
      />
      <Button type="submit">Save</Button>
      <Button onClick={() => onAnswer(false)}>Cancel</Button>
    </form>
  );
}

const stateOf = (address: string): string | null | undefined => URL.parse(address)?.searchParams.get("state");

/** The page that the browser comes back to hands over its address. Only a login that was opened here takes one. */
export function LoginAnswer({ link, onAnswer }: AnswerProps & { link: string }): ReactNode {
  const [isOpened, setOpened] = useState(false);
  const answer = useEffectEvent(onAnswer);
  useEffect(() => {
    if (!isOpened) return;
    const channel = new BroadcastChannel(LOGIN_CHANNEL);
    channel.onmessage = ({ data: { address } }) => {
      if (stateOf(address) !== stateOf(link)) return;
      channel.postMessage({ taken: address });
      answer(address);
    };
    return () => channel.close();
  }, [isOpened, link]);

  return (
    <>
      <a
        className="button primary"
        href={link}
        target="_blank"
        rel="noreferrer"
        onClick={() => setOpened(true)}
      >
        Log in at {URL.parse(link)?.host}
      </a>
      <SecretAnswer label="Or paste the address where it led" onAnswer={onAnswer} />
    </>
  );
}
