// One conversation's way out of its sandboxes. Without one, nothing else in this folder is loaded.
import { hasWholeNetwork } from "../../bundle/network.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import type { Environment } from "../../system/environment.ts";
import type { Gate } from "./gate.ts";
import type { Audience, Bridge, NetworkGrants } from "./types.ts";

/** A command may try any number of hosts. */
const MAX_REPORTS = 8;

export interface NetworkOptions {
  bundle: ResolvedBundle;
  grants?: NetworkGrants;
  env: Environment;
  warn(message: string): void;
}

export interface Network {
  /** Whether sandboxes share the machine's network, and so need no bridge. */
  isShared: boolean;
  /** For a sandbox that is about to start. Undefined if nothing may go in or out. */
  bridge(): Promise<Bridge | undefined>;
  /** While a command runs, `confirm` is asked about hosts on no list. */
  during<T>(confirm: Audience["confirm"] | undefined, command: () => Promise<T>): Promise<T>;
  /** What has gone wrong since the last call. */
  takeNotes(): string[];
}

export function createNetwork({ bundle, grants, env, warn }: NetworkOptions): Network {
  const { allowed = [], published = [] } = grants ?? {};
  const listed = bundle.policies.sandbox.network || [];
  const isShared = hasWholeNetwork(bundle);
  const hasProxy = listed === true || listed.length + allowed.length > 0;
  const notes = new Set<string>();
  let attending: Audience["confirm"] | undefined;
  let gate: Gate | undefined;

  const audience: Audience = {
    confirm: async (question) => attending?.(question).catch(() => undefined),
    report(problem) {
      if (notes.has(problem) || notes.size >= MAX_REPORTS) return;
      notes.add(problem);
      warn(problem);
    },
  };

  return {
    isShared,
    async bridge() {
      if (isShared || (!hasProxy && published.length === 0)) return undefined;
      const [{ createBridge }, { Gate }] = await Promise.all([import("./bridge.ts"), import("./gate.ts")]);
      if (hasProxy) gate ??= new Gate({ listed, allowed }, audience);
      return createBridge({ gate, allowed, published, env, report: audience.report });
    },
    during(confirm, command) {
      attending = confirm;
      gate?.forgetRefusals();
      return command().finally(() => (attending = undefined));
    },
    takeNotes() {
      const taken = [...notes];
      notes.clear();
      return taken;
    },
  };
}
