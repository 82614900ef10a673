// The running servers of a process. Two versions of a bundle share those that did not change between them.

import { join } from "node:path";
import type { Transport } from "@modelcontextprotocol/client";
import type { McpServer, ResolvedBundle } from "../bundle/types.ts";
import type { OpenCredentials } from "../system/credentials.ts";
import type { Environment } from "../system/environment.ts";
import { MAX_PROCESSES } from "../system/fair-pool.ts";
import { makePrivateFolder } from "../system/private-files.ts";
import { LONGEST_TIMER_MS } from "../system/waiting.ts";
import { Failure } from "../wire/failure.ts";
import type { Log } from "../wire/log.ts";
import { OPERATOR } from "../wire/users.ts";
import { Instance, type InstanceOptions, startDeadline } from "./instance.ts";
import { Instances } from "./instances.ts";
import { separatingVariables } from "./known-servers.ts";
import { type Launch, launchId, resolveLaunch } from "./launch.ts";
import { createLease, type Lease } from "./lease.ts";
import { type Access, type LaunchContext, readAccess } from "./logins/access.ts";
import type { Connection, McpEvent, McpScope, Tap } from "./types.ts";

const START_TIMEOUT_MS = 30_000;
const OPTIONAL_WAIT_MS = 10_000;
const SECRET_CHECK_MS = 2000;
const IDLE_MS = 5 * 60_000;
/** A remote server's session costs far less than a process. */
const SESSIONS_PER_PROCESS = 8;

export type McpBundle = Pick<ResolvedBundle, "root" | "key">;

export interface McpPoolOptions {
  env: Environment;
  /** Provider keys and `AB_*` variables that mcp.json may use. */
  allowEnv: readonly string[];
  home: string;
  credentials: OpenCredentials;
  log: Log;
  /** Sees the traffic of the agents' connections. Those from `open` have a tap of their own. */
  observe?(server: string, event: McpEvent, connection: number): void;
  /** Where servers run and what `${BUNDLE_ROOT}` is, if bundles are read from a copy of that folder. */
  sourceRoot?: string;
  /** By server, the files that it imports. A change to one makes it another launch. */
  modules?: ReadonlyMap<string, string[]>;
  /** Present if there are several users. */
  served?: {
    /** The workspace that they have in common, if any. */
    project?: string;
    /** Of each stdio server, beside the one that lists its tools. */
    maxProcesses?: number;
    /** The address that they see, with a final slash, once the server listens. */
    address?(): string | undefined;
  };
  startTimeoutMs?: number;
  idleMs?: number;
}

export interface McpPool {
  readonly log: Log;
  readonly credentials: OpenCredentials;
  lease(bundle: McpBundle, server: McpServer): Lease;
  /** A connection of the caller's own, which is not restarted. It closes with the pool at the latest. */
  open(
    bundle: McpBundle,
    server: McpServer,
    options?: { scope?: McpScope; tap?: Tap; onListChanged?(): void },
  ): Promise<Connection>;
  /** For a proxy: not started and not initialised, and nothing but stderr is masked. The caller closes it. */
  transport(
    bundle: McpBundle,
    server: McpServer,
    options: { scope?: McpScope; onStderr(line: string): void },
  ): Promise<Transport>;
  /** A digest of the entry and of the bundle's files that it names. It holds no value of a variable. */
  launchId(bundle: McpBundle, server: McpServer): string;
  close(): Promise<void>;
}

interface Entry {
  leases: number;
  instances: Instances;
}

/** The operator, in the project or else in a folder that belongs to no user. */
function neutralScope({ home, served }: McpPoolOptions): McpScope {
  const root = served?.project ?? join(home, "mcp-listing");
  function enter(): string {
    if (!served?.project) makePrivateFolder(root);
    return root;
  }
  return { user: OPERATOR, workspace: { root, enter } };
}

/** A process has its secrets for as long as it runs, and any other process may remove them from the store. */
function closeWhenOutdated(connection: Connection, read: () => Promise<Access>): void {
  async function check(): Promise<void> {
    if ((await read()).id !== connection.accessId) await connection.close();
  }
  // While the store is down, nothing can be removed either.
  const timer = setInterval(() => check().catch(() => {}), SECRET_CHECK_MS).unref();
  void connection.ended.then(() => clearInterval(timer));
}

export function createMcpPool(options: McpPoolOptions): McpPool {
  const { env, allowEnv, home, credentials, log, observe, sourceRoot, modules, served } = options;
  const entries = new Map<string, Entry>();
  /** Everything that `close` must stop or wait for. */
  const running = new Set<{ close(): Promise<void> }>();
  const closed = new AbortController();
  const neutral = neutralScope(options);
  /** Servers that have turned out to need a 2025 revision. */
  const legacy = new WeakSet<McpServer>();
  let connections = 0;

  const contextOf = ({ root, key }: McpBundle): LaunchContext => ({
    root: sourceRoot ?? root,
    key,
    env,
    allowEnv,
    home,
    isServed: Boolean(served),
    credentials,
  });
  const startTimeoutOf = (server: McpServer): number =>
    Math.max(options.startTimeoutMs ?? START_TIMEOUT_MS, Math.min(server.timeout ?? 0, LONGEST_TIMER_MS));
  const logOf =
    (server: McpServer): InstanceOptions["log"] =>
    (level, message) =>
      log(level, message, { source: `mcp:${server.name}` });

  async function launchOf(
    bundle: McpBundle,
    server: McpServer,
    scope?: McpScope,
    isForAll?: boolean,
  ): Promise<Launch> {
    const context = contextOf(bundle);
    const launch = resolveLaunch(server, context, scope, await readAccess(server, context, scope, isForAll));
    if (served && scope && server.transport === "stdio" && launch.transport === "stdio") {
      Object.assign(launch.env, separatingVariables(server, scope, served.project));
    }
    return launch;
  }

  async function dial(
    bundle: McpBundle,
    server: McpServer,
    scope: McpScope | undefined,
    hooks: { signal: AbortSignal; tap?: Tap; onListChanged?(): void },
    isForAll?: boolean,
  ): Promise<Connection> {
    closed.signal.throwIfAborted();
    const launch = await launchOf(bundle, server, scope, isForAll);
    const { connect } = await import("./connection.ts");
    const connection = await connect(launch, {
      ...hooks,
      log: logOf(server),
      prefersLegacy: legacy.has(server),
      onNeedsLegacy: () => legacy.add(server),
    });
    if (server.transport === "stdio" && connection.accessId) {
      closeWhenOutdated(connection, () => readAccess(server, contextOf(bundle), scope, isForAll));
    }
    return connection;
  }

  async function stop(item: { close(): Promise<void> }): Promise<void> {
    await item.close();
    running.delete(item);
  }

  function createInstances(bundle: McpBundle, server: McpServer): Instances {
    const tapOf = (connection: number): Tap | undefined =>
      observe && ((event) => observe(server.name, event, connection));
    const instances = new Instances(server, {
      create: (scope, isForAll) =>
        new Instance({
          connect: (signal, onListChanged) =>
            dial(bundle, server, scope, { signal, tap: tapOf(++connections), onListChanged }, isForAll),
          log: logOf(server),
          startTimeoutMs: startTimeoutOf(server),
          firstWaitMs: server.optional ? OPTIONAL_WAIT_MS : LONGEST_TIMER_MS,
        }),
      neutral,
      isServed: Boolean(served),
      size:
        (served?.maxProcesses ?? MAX_PROCESSES) * (server.transport === "stdio" ? 1 : SESSIONS_PER_PROCESS),
      // A sole user has few, and would only lose what they hold, such as a browser's pages.
      idleMs: options.idleMs ?? (served ? IDLE_MS : LONGEST_TIMER_MS),
    });
    running.add(instances);
    return instances;
  }

  function lease(bundle: McpBundle, server: McpServer): Lease {
    const context = contextOf(bundle);
    const id = launchId(server, context, modules?.get(server.name));
    const entry = entries.get(id) ?? { leases: 0, instances: createInstances(bundle, server) };
    const { instances } = entry;
    entries.set(id, entry);
    entry.leases++;
    let isReleased = false;

    return createLease({
      server,
      context,
      instances,
      neutral,
      served,
      async release() {
        if (isReleased) return;
        isReleased = true;
        if (--entry.leases > 0) return;
        entries.delete(id);
        await stop(instances);
      },
    });
  }

  return {
    log,
    credentials,
    lease,
    launchId: (bundle, server) => launchId(server, contextOf(bundle), modules?.get(server.name)),
    async open(bundle, server, { scope, ...hooks } = {}) {
      using deadline = startDeadline(startTimeoutOf(server), closed.signal);
      const connection = await dial(bundle, server, scope, { ...hooks, signal: deadline.signal });
      running.add(connection);
      void connection.ended.then(() => stop(connection));
      return connection;
    },
    async transport(bundle, server, { scope, onStderr }) {
      const { rawTransport } = await import("./raw.ts");
      return rawTransport(await launchOf(bundle, server, scope), onStderr);
    },
    async close() {
      closed.abort(new Failure("MCP_FAILED", "ab is shutting down"));
      await Promise.all(running.values().map(stop));
    },
  };
}
