// One conversation's way out of its sandboxes. Without one, the proxy is not even loaded.
import { hasWholeNetwork } from "../../bundle/network.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import { CERTIFICATE_FILES, type Environment } from "../../system/environment.ts";
import type { CommandOptions } from "../types.ts";
import type { Gate } from "./gate.ts";
import { noteAboutLoopback } from "./loopback.ts";
import type { Audience, Bridge, Certificates, NetworkGrants } from "./types.ts";

/** A command may try any number of hosts. */
const MAX_REPORTS = 8;
const TAIL_LENGTH = 4096;

export interface NetworkOptions {
  bundle: ResolvedBundle;
  grants?: NetworkGrants;
  env: Environment;
  isSandboxed: boolean;
  warn(message: string): void;
  onUnasked(): void;
}

export interface Network {
  /** Whether sandboxes share the machine's network, and so need no bridge. */
  isShared: boolean;
  /** For a sandbox that is about to start. Undefined if nothing may go in or out. */
  bridge(): Promise<Bridge | undefined>;
  /** Undefined if commands reach no host, or need none but the system's. */
  certificates(): Promise<Certificates | undefined>;
  /** While a command runs, its `confirm` is asked about hosts on no list. */
  follow<T>(
    command: string,
    options: CommandOptions,
    run: (options: CommandOptions) => Promise<T>,
  ): Promise<T>;
  /** What has gone wrong since the last call. */
  takeNotes(): string[];
}

export function createNetwork(setting: NetworkOptions): Network {
  const { bundle, grants, env, isSandboxed, warn, onUnasked } = setting;
  const { allowed = [], published = [] } = grants ?? {};
  const listed = bundle.policies.sandbox.network || [];
  const isShared = hasWholeNetwork(bundle);
  const hasProxy = listed === true || listed.length + allowed.length > 0;
  const notes = new Set<string>();
  let attending: Audience["confirm"] | undefined;
  let gate: Gate | undefined;

  const audience: Audience = {
    confirm: async (question) => attending?.(question).catch(() => undefined),
    onUnasked,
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
      return createBridge({ gate, allowed, published, report: audience.report });
    },
    async certificates() {
      const areNeeded = isShared ? CERTIFICATE_FILES.some((name) => env[name]) : hasProxy;
      if (!areNeeded) return undefined;
      return (await import("./certificates.ts")).trustedCertificates(env, audience.report);
    },
    async follow(command, options, run) {
      if (isShared || !isSandboxed) return run(options);
      let tail = "";
      function onOutput(text: string): void {
        tail = (tail + text.slice(-TAIL_LENGTH)).slice(-TAIL_LENGTH);
        options.onOutput(text);
      }
      attending = options.confirm;
      gate?.forgetRefusals();
      const outcome = await run({ ...options, onOutput }).finally(() => (attending = undefined));
      const note = noteAboutLoopback(command, tail);
      if (note) notes.add(note);
      return outcome;
    },
    takeNotes() {
      const taken = [...notes];
      notes.clear();
      return taken;
    },
  };
}
