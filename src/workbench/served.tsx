// The page at `/` of `ab serve`: the chat, behind the user's token.
import { type ReactNode, useState } from "react";
import { Chat } from "./chat/chat.tsx";
import { useChatLink } from "./chat/hooks.ts";
import { Button } from "./ui/button.tsx";
import { mount } from "./ui/mount.tsx";
import { Empty, Notice } from "./ui/status.tsx";
import { ThemeButton } from "./ui/theme.tsx";

/** In `sessionStorage`, so that a token does not outlive its tab. */
const TOKEN_KEY = "ab-token";

/** The printed link has the token in its fragment, which no server or proxy sees. It must not stay in view. */
function takeLinkedToken(): boolean {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (!token) return false;
  sessionStorage.setItem(TOKEN_KEY, token);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

function Served(): ReactNode {
  const [attempt, setAttempt] = useState(0);
  function changeToken(token: string): void {
    sessionStorage.setItem(TOKEN_KEY, token);
    setAttempt(attempt + 1);
  }
  return <SignedIn key={attempt} token={sessionStorage.getItem(TOKEN_KEY) ?? ""} onToken={changeToken} />;
}

interface TokenProps {
  token: string;
  onToken(token: string): void;
}

function SignedIn({ token, onToken }: TokenProps): ReactNode {
  const link = useChatLink(location.pathname, token);
  if (link.state === "connecting") return null;
  if (link.state === "locked") return <SignIn token={token} onToken={onToken} />;
  const actions = (
    <>
      {token && (
        <Button look="quiet" onClick={() => onToken("")}>
          Sign out
        </Button>
      )}
      <ThemeButton />
    </>
  );
  const notice = <Notice tone="warn">{link.state === "away" && "The server is away. Reconnecting…"}</Notice>;
  return (
    <main className="pane">
      <Chat link={link} actions={actions} notice={notice} />
    </main>
  );
}

function SignIn({ token, onToken }: TokenProps): ReactNode {
  return (
    <main className="pane">
      <Empty icon="key" title="Enter your token">
        <p>
          Whoever runs this server can make you one with <code>ab token create</code>.
        </p>
        <form className="row" action={(form) => onToken(String(form.get("token")).trim())}>
          <input className="grow" name="token" type="password" aria-label="Token" required />
          <Button look="primary" type="submit">
            Sign in
          </Button>
        </form>
        <Notice>{token && "That token is not valid. It may have expired or been revoked."}</Notice>
      </Empty>
    </main>
  );
}

takeLinkedToken();
// Pasting the link into a tab that already shows this page does not load it again.
addEventListener("hashchange", () => takeLinkedToken() && location.reload());
mount(<Served />);
