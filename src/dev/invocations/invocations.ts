// Starts invocations, and keeps the last of them.

import { inputProblem } from "../../agent/pipeline/input-check.ts";
import { OPERATOR } from "../../store/types.ts";
import type { RouteInvocationRequest } from "../../wire/dev/invocations.ts";
import { isConversation } from "../../wire/dev/routes.ts";
import { describeError } from "../../wire/failure.ts";
import { isRecord } from "../../wire/json.ts";
import { DevError } from "../error.ts";
import { forgetOldest } from "../history.ts";
import type { Epoch } from "../project/epoch.ts";
import { Invocation } from "./invocation.ts";
import { findRoute } from "./routes/listing.ts";
import type { RouteServices, RunnableRoute } from "./routes/route.ts";

export const MAX_INVOCATIONS = 200;

const refuse = (message: string): DevError => new DevError("invocationRequest", message);

/** Fields of `input` go over those of the fixture. */
function inputOf(route: RunnableRoute, { input, fixtureId, host }: RouteInvocationRequest): unknown {
  if (fixtureId === undefined) return input ?? {};
  const fixture = route.fixtures.find(({ id }) => id === fixtureId);
  if (!fixture) {
    const known = route.fixtures.map(({ id }) => id).join(", ") || "none";
    throw new DevError("fixtureUnknown", `${route.id} has no fixture "${fixtureId}". It has: ${known}.`);
  }
  if (input != null && !isRecord(input)) throw refuse('"input" must be a JSON object.');
  return { ...Object(fixture.inputs[host ?? "ab"]), ...Object(input) };
}

async function check(route: RunnableRoute, { input, args, host }: RouteInvocationRequest): Promise<void> {
  if (route.targets.length === 0) {
    throw refuse(`${route.id} is previewed through an MCP session, not invoked.`);
  }
  if (host && !route.targets.includes(host)) {
    throw refuse(`${route.id} cannot be run as ${host} would run it.`);
  }
  if (args && route.kind !== "script") throw refuse(`Only a script takes "args"; ${route.id} takes "input".`);
  // A tool's input is for the pipeline to check, as it would for a model.
  const schema = route.kind === "tool" || host ? { type: "object" } : route.inputSchema;
  const problem = await inputProblem(schema ?? { additionalProperties: false }, input);
  if (problem) throw refuse(`"input" does not fit ${route.id}: ${problem}`);
}

export class Invocations {
  readonly #all = new Map<string, Invocation>();
  #isClosed = false;

  constructor(private readonly services: RouteServices) {}

  /** Resolves once it has begun. A request that cannot begin is refused, and leaves no record. */
  async start(epoch: Epoch, asked: RouteInvocationRequest): Promise<Invocation> {
    using _ = epoch.agent.hold();
    const route = await findRoute(epoch, asked.routeId);
    const request = { ...asked, input: inputOf(route, asked) };
    await check(route, request);
    const session = isConversation(route.kind) ? await this.services.sessions.create(OPERATOR) : undefined;

    const invocation = new Invocation(epoch, route, request, session?.id);
    this.#all.set(invocation.id, invocation);
    if (this.#isClosed) void invocation.cancel();
    void this.#run(epoch, route, invocation);
    return invocation;
  }

  find(id: string): Invocation | undefined {
    return this.#all.get(id);
  }

  /** Newest first. */
  list(): Invocation[] {
    return [...this.#all.values()].reverse();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#all.values().map((invocation) => invocation.cancel()));
  }

  async #run(epoch: Epoch, route: RunnableRoute, invocation: Invocation): Promise<void> {
    using _ = epoch.agent.hold();
    await invocation.execute(() => route.run(invocation, this.services));
    forgetOldest(this.#all, MAX_INVOCATIONS, ({ final }) => !final);
    if (isConversation(route.kind)) return;
    // Stops what a command left in the background. A conversation, by contrast, can go on in the chat.
    await epoch.agent.workspaces
      .discard({ user: OPERATOR, sessionId: invocation.id })
      .catch((error) => epoch.runtime.log("warn", describeError(error), { source: "sandbox" }));
  }
}
