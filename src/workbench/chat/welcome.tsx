import type { ReactNode } from "react";
import type { AgentListing } from "../../wire/serving/socket.ts";
import { navigate } from "../ui/address.tsx";
import { hrefOf } from "./context.ts";

/** What a new chat shows: whom the user is about to talk to, and who else there is. */
export function Welcome({ agent, agents }: { agent?: AgentListing; agents: AgentListing[] }): ReactNode {
  if (agents.length < 2) {
    return (
      <div className="welcome chat-column">
        {agent && <h2>{agent.name}</h2>}
        {agent && <p className="muted">{agent.description ?? "Send a message to begin."}</p>}
      </div>
    );
  }
  return (
    <div className="welcome chat-column">
      <h2>Who should answer?</h2>
      <div className="agents" role="radiogroup" aria-label="Agent">
        {agents.map(({ id, name, description }) => (
          <label key={id}>
            <input
              type="radio"
              name="agent"
              checked={id === agent?.id}
              onChange={() => navigate(hrefOf({ agent: id }), "replaceState")}
            />
            <strong>{name}</strong>
            {description && <span className="muted">{description}</span>}
          </label>
        ))}
      </div>
    </div>
  );
}
