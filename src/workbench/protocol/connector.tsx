import { type ReactNode, useState } from "react";
import { protocolHref } from "../../wire/dev/addresses.ts";
import type { BundleView } from "../../wire/dev/project.ts";
import { useBuilt } from "../client/project.ts";
import { navigate } from "../ui/address.tsx";
import { Button } from "../ui/controls/button.tsx";
import { Select } from "../ui/controls/select.tsx";
import { Notice } from "../ui/status.tsx";
import { useAction } from "../ui/use-action.ts";
import { openSession, useLaunches } from "./sessions.ts";

/** The server through which a host reaches the bundle's own tools. `ab` itself needs none. */
const OWN_SERVER = "bundle";

export function Connector(): ReactNode {
  const { bundle } = useBuilt<{ bundle: BundleView }>("/api/project/bundle").data ?? {};
  const host = useLaunches(OWN_SERVER).data?.launches[0]?.targets[0];
  const names = [...(bundle?.servers.map(({ name }) => name) ?? []), ...(host ? [OWN_SERVER] : [])];
  const [chosen, setChosen] = useState("");
  const action = useAction();
  const serverName = names.includes(chosen) ? chosen : names[0];
  if (!bundle) return null;
  if (!serverName) return <p className="hint">This bundle has no MCP servers. They go in mcp.json.</p>;

  const target = host && serverName === OWN_SERVER ? host : "ab";
  const binding = { epochId: bundle.epochId, serverName, target } as const;
  const connect = async (): Promise<void> => navigate(protocolHref((await openSession(binding)).id));
  return (
    <>
      <header className="bar">
        <Select label="Server" options={names} value={serverName} onChange={setChosen} />
        <Button disabled={action.isBusy} onClick={() => action.run(connect)}>
          Connect
        </Button>
      </header>
      <Notice>{action.error}</Notice>
    </>
  );
}
