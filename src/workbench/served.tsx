// The page at `/` of `ab serve`: the chat, behind a sign-in or the user's token.
import { type ReactNode, useMemo, useState } from "react";
import { describeError } from "../wire/failure.ts";
import { Chat } from "./chat/chat.tsx";
import { claimDrafts } from "./chat/composer/drafts.ts";
import { hrefOf } from "./chat/context.ts";
import { useChatLink } from "./chat/hooks.ts";
import { SignIn } from "./sign-in/form.tsx";
import {
  headersOf,
  keepToken,
  keptToken,
  signOut,
  takeLinkedToken,
  usePageSession,
} from "./sign-in/session.ts";
import { navigate } from "./ui/address.tsx";
import { Icon } from "./ui/icon.tsx";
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
  const fileHeaders = useMemo(() => headersOf(token), [token]);
  if (link.state === "connecting" || !session) return null;
  if (link.state === "locked") return <SignIn provider={session.provider} token={token} onToken={onToken} />;
  /** Whoever signs in next finds nothing of this user's. */
  function forget(): void {
    claimDrafts();
    navigate(hrefOf(), "replaceState");
    onToken("");
  }
  function leave(): Promise<void> {
    // At once, since the tab may be closed or reloaded before the server answers.
    keepToken("");
    return signOut().then(forget, (error) =>
      token ? forget() : setFault(`You are still signed in: ${describeError(error)}`),
    );
  }
  const footer = (token || session.signedInAs) && (
    <button
      type="button"
      className="item"
      aria-label="Sign out"
      title={session.signedInAs && `Signed in as ${session.signedInAs}`}
      onClick={leave}
    >
      <Icon name="leave" />
      Sign out
      <span className="grow clipped muted small">{session.signedInAs}</span>
    </button>
  );
  const notice = (
    <Notice tone="warn">
      {fault ?? (link.state === "away" && "The server cannot be reached. Reconnecting…")}
    </Notice>
  );
  return (
    <main className="pane">
      <Chat link={link} fileHeaders={fileHeaders} actions={<ThemeButton />} footer={footer} notice={notice} />
    </main>
  );
}

takeLinkedToken();
// Pasting the link into a tab that already shows this page does not load it again.
addEventListener("hashchange", () => takeLinkedToken() && location.reload());
mount(<Served />);
