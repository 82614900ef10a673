// The page at `/` of `ab serve`: the chat, behind a sign-in or the user's token.
import { type ReactNode, useState } from "react";
import { describeError } from "../wire/failure.ts";
import { Chat } from "./chat/chat.tsx";
import { useChatLink } from "./chat/hooks.ts";
import { SignIn } from "./sign-in/form.tsx";
import { keepToken, keptToken, signOut, takeLinkedToken, usePageSession } from "./sign-in/session.ts";
import { Button } from "./ui/button.tsx";
import { mount } from "./ui/mount.tsx";
import { Notice } from "./ui/status.tsx";
import { ThemeButton } from "./ui/theme.tsx";

function Served(): ReactNode {
  const [attempt, setAttempt] = useState(0);
  function changeToken(token: string): void {
    keepToken(token);
    setAttempt(attempt + 1);
  }
  return <SignedIn key={attempt} token={keptToken()} onToken={changeToken} />;
}

interface TokenProps {
  token: string;
  onToken(token: string): void;
}

function SignedIn({ token, onToken }: TokenProps): ReactNode {
  // A tab that has a token is that token's user, whoever the browser has signed in as.
  const link = useChatLink(location.pathname + (token && "?auth=token"), token);
  const session = usePageSession(token, link.state);
  const [fault, setFault] = useState<string>();
  if (link.state === "connecting" || !session) return null;
  if (link.state === "locked") return <SignIn provider={session.provider} token={token} onToken={onToken} />;
  const leave = (): Promise<void> =>
    signOut().then(
      () => onToken(""),
      (error) => (token ? onToken("") : setFault(`You are still signed in: ${describeError(error)}`)),
    );
  const actions = (
    <>
      {(token || session.signedInAs) && (
        <Button
          look="quiet"
          title={session.signedInAs && `Signed in as ${session.signedInAs}`}
          onClick={leave}
        >
          Sign out
        </Button>
      )}
      <ThemeButton />
    </>
  );
  const notice = (
    <Notice tone="warn">{fault ?? (link.state === "away" && "The server is away. Reconnecting…")}</Notice>
  );
  return (
    <main className="pane">
      <Chat link={link} actions={actions} notice={notice} />
    </main>
  );
}

takeLinkedToken();
// Pasting the link into a tab that already shows this page does not load it again.
addEventListener("hashchange", () => takeLinkedToken() && location.reload());
mount(<Served />);
