// An MCP App, shown with a call of its tool.

import { lazy, type ReactNode, Suspense, useEffect, useState } from "react";
import type { Route } from "../../wire/dev/routes.ts";
import { useEpochId } from "../client/project.ts";
import { InputForm } from "../form/input-form.tsx";
import { Frames } from "../protocol/frames.tsx";
import { useLaunches } from "../protocol/sessions.ts";
import { Button } from "../ui/controls/button.tsx";
import { LabelledSelect } from "../ui/controls/select.tsx";
import { Empty, Notice } from "../ui/status.tsx";
import { useAction } from "../ui/use-action.ts";
import { AppCalls, type ShownCall } from "./calls.ts";

const AppFrame = lazy(async () => ({ default: (await import("./frame.tsx")).AppFrame }));

export function AppWorkspace({ route, toolName }: { route: Route; toolName: string }): ReactNode {
  const { group: serverName = "", description, inputSchema } = route;
  const epochId = useEpochId() ?? "";
  const listed = useLaunches(serverName);
  const launches = listed.data?.launches ?? [];
  const [launchId, setLaunchId] = useState("");
  const launch = launches.find((launch) => launch.launchId === launchId) ?? launches[0];
  const binding = { epochId, serverName, target: launch?.targets[0] ?? "ab" };

  const [calls] = useState(() => new AppCalls());
  const [shown, setShown] = useState<ShownCall>();
  const [showsFrames, setShowsFrames] = useState(false);
  const action = useAction();
  useEffect(() => {
    addEventListener("pagehide", calls.close);
    return () => {
      removeEventListener("pagehide", calls.close);

      calls.close();
    };
  }, [calls]);

  return (
    <div className="split workspace">
      <div className="scroll stack inputs">
        {description && <p className="muted">{description}</p>}
        {launch && (
          <LabelledSelect
            label="Start the server as"
            options={launches.map(({ launchId, targets }) => [launchId, targets.join(", ")] as const)}
            value={launch.launchId}
            onChange={setLaunchId}
          />
        )}
        <InputForm
          schema={inputSchema ?? {}}
          isBusy={action.isBusy || !launch}
          onRun={(input) =>
            action.run(() => calls.call(binding, toolName, input as Record<string, unknown>, setShown))
          }
          onCancel={action.isBusy ? () => action.run(() => calls.cancel()) : undefined}
        />
        <Notice>{listed.error ?? action.error}</Notice>
      </div>
      {shown ? (
        <section className="pane" aria-label="Preview">
          <header className="bar">
            <code className="grow clipped muted">{shown.preview.resource.uri}</code>
            <Button aria-expanded={showsFrames} onClick={() => setShowsFrames(!showsFrames)}>
              {showsFrames ? "Hide frames" : "View frames"}
            </Button>
          </header>
          <Suspense>
            <AppFrame key={shown.preview.bindingId} {...shown} />
          </Suspense>
          {showsFrames && (
            <div className="pane drawer">
              <Frames sessionId={shown.sessionId} />
            </div>
          )}
        </section>
      ) : (
        <Empty icon="play" title="Run its tool to see the App">
          <p>It runs in a sandboxed frame, and asks you before it calls a tool itself.</p>
        </Empty>
      )}
    </div>
  );
}
