import { type ReactNode, useState } from "react";
import type { HostAvailability, TerminalSize } from "../../wire/dev/sessions.ts";
import type { HostName } from "../../wire/hooks.ts";
import { HOST_TITLES } from "../../wire/hooks.ts";
import { Button } from "../ui/controls/button.tsx";
import { Empty, Notice } from "../ui/status.tsx";
import { useAction } from "../ui/use-action.ts";
import { startSession } from "./hosts.ts";

/** Until the terminal is on the page and knows its own. */
const FIRST_SIZE: TerminalSize = { cols: 100, rows: 36 };

export function Launcher({ hosts }: { hosts: HostAvailability[] }): ReactNode {
  const [prompt, setPrompt] = useState("");
  const action = useAction();
  const launch = (host: HostName): void =>
    action.run(() =>
      startSession("/api/sessions", { host, prompt: prompt.trim() || undefined, ...FIRST_SIZE }),
    );
  return (
    <Empty icon="terminal" title="Try the bundle in a real host">
      <p>It starts in a terminal with this build installed. Its hooks and MCP calls show beside it.</p>
      <textarea
        aria-label="First prompt"
        placeholder="First prompt (optional)"
        value={prompt}
        onChange={(event) => setPrompt(event.target.value)}
      />
      <div className="columns tight">
        {hosts.map(({ host, launchable }) => (
          <Button key={host} icon="play" disabled={!launchable || action.isBusy} onClick={() => launch(host)}>
            Launch {HOST_TITLES[host]}
          </Button>
        ))}
      </div>
      {hosts.map(({ host, reason }) => reason && <p key={host}>{reason}</p>)}
      <Notice>{action.error}</Notice>
    </Empty>
  );
}
