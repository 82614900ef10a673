import { type ReactNode, useState } from "react";
import { SIGN_IN_FAULTS } from "../../wire/serving/sign-in.ts";
import { Button } from "../ui/controls/button.tsx";
import { Empty, Notice } from "../ui/status.tsx";
import { keepToken, takeFragment } from "./session.ts";

interface SignInProps {
  /** The identity provider's host, if there is one. */
  provider?: string;
  /** The one that was refused, if any. */
  token: string;
  onToken(token: string): void;
}

function takeFault(): string | undefined {
  const name = takeFragment("sign-in");
  return Object.entries(SIGN_IN_FAULTS).find(([fault]) => fault === name)?.[1];
}

function goToProvider(): void {
  keepToken("");
  location.assign("auth/sign-in");
}

export function SignIn({ provider, token, onToken }: SignInProps): ReactNode {
  const [fault] = useState(takeFault);
  return (
    <main className="pane sign-in">
      <h1 className="unseen">Chat</h1>
      <Empty icon="key" title={provider ? "Sign in" : "Enter your token"}>
        {provider && (
          <Button look="primary" onClick={goToProvider}>
            Sign in at {provider}
          </Button>
        )}
        {provider ? (
          <p>Or enter a token, if you were given one.</p>
        ) : (
          <p>
            Whoever runs this server can make you one with <code>ab token create</code>.
          </p>
        )}
        <form className="row bottom" action={(form) => onToken(String(form.get("token")).trim())}>
          <label className="grow labelled">
            Token
            <input name="token" type="password" autoComplete="current-password" required />
          </label>
          <Button look={provider ? "plain" : "primary"} type="submit">
            {provider ? "Use token" : "Sign in"}
          </Button>
        </form>
        <Notice>{token ? "That token is not valid. It may have expired or been revoked." : fault}</Notice>
      </Empty>
    </main>
  );
}
