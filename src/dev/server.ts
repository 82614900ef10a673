// The dev server: its services, put together behind one listener.

import type { Server } from "bun";
import type { Runtime } from "../agent/agent.ts";
import type { Mode } from "../bundle/types.ts";
import type { Stage } from "../evals/trial.ts";
import type { Pages } from "../http/pages.ts";
import { anyone, createRouter, type Incoming } from "../http/router.ts";
import { createMcpPool } from "../mcp/pool.ts";
import { socketHandler } from "../serve/socket/websocket.ts";
import { Sessions } from "../sessions/sessions.ts";
import type { OpenCredentials } from "../system/credentials.ts";
import { abHome, type Environment } from "../system/environment.ts";
import { newToken } from "../system/ids.ts";
import { secretsIn } from "../system/secrets.ts";
import { describeError, Failure } from "../wire/failure.ts";
import { MAX_FILE_BYTES } from "../wire/files.ts";
import type { Log } from "../wire/log.ts";
import { appsApi } from "./api/apps.ts";
import { callsApi } from "./api/calls.ts";
import { evalsApi } from "./api/evals.ts";
import { logsApi, traceApi } from "./api/feeds.ts";
import { filesGroup } from "./api/files.ts";
import { WorkbenchGuard } from "./api/guard.ts";
import { invocationsApi } from "./api/invocations.ts";
import { mcpApi } from "./api/mcp.ts";
import { projectApi } from "./api/project.ts";
import { receiptsApi } from "./api/receipts.ts";
import { areaGroup, devGroup } from "./api/router.ts";
import { runsApi } from "./api/runs.ts";
import { sessionsApi } from "./api/sessions.ts";
import { chatApi, type DevSocketData, proxyApi, socketsOf } from "./api/sockets.ts";
import { CallLog } from "./calls/call-log.ts";
import { DevError } from "./error.ts";
import { ChatRecorder } from "./evals/chat-recorder.ts";
import { EvalRunner } from "./evals/runner.ts";
import { Invocations } from "./invocations/invocations.ts";
import { Apps } from "./mcp/apps.ts";
import { McpSessions } from "./mcp/sessions.ts";
import { Project } from "./project/project.ts";
import { claimFolder, statePaths } from "./project/state-folder.ts";
import { hostLauncher } from "./terminals/host-launch.ts";
import { HostSessions } from "./terminals/host-sessions.ts";
import { findTerminal } from "./terminals/pty.ts";
import { Logs } from "./trace/logs.ts";
import { SafeText } from "./trace/safe-text.ts";
import { Trace } from "./trace/trace.ts";

/** Always the same, so that a page which is left open finds the next run. */
const USUAL_PORT = 18801;

export interface DevOptions {
  /** The real path of the bundle's folder. */
  source: string;
  /** By default the usual one, or any if that is taken. */
  port?: number;
  mode?: Mode;
  env: Environment;
  envFile?: string;
  allowEnv: string[];
  /** The terminal's. It gets all that the raw logs do. */
  log: Log;
  /** The operator's logins, which are not in the dev server's own store. */
  credentials: OpenCredentials;
  /** Applies the operator's flags, with the dev server's own store, pool and log. */
  openRuntime(own: { store: string; log: Log; pool: Runtime["pool"] }): Promise<Runtime>;
  evalRuntimes(log: Log): Stage["withRuntime"];
  /** The Workbench. It holds no secret, so it needs no token. */
  pages: Pages;
}

export interface DevServer {
  url: string;
  guard: WorkbenchGuard;
  /** Leaves no child, lock or endpoint file. */
  stop(): Promise<void>;
}

function listen(port: number | undefined, options: Bun.Serve.Options<DevSocketData>): Server<DevSocketData> {
  try {
    return Bun.serve({ ...options, hostname: "127.0.0.1", port: port ?? USUAL_PORT } as typeof options);
  } catch (error) {
    if (port === undefined) return listen(0, options);
    const hint = "Choose another --port, or 0 for any that is free.";
    throw new Failure("LISTEN_FAILED", `cannot listen on port ${port}: ${describeError(error)}`, { hint });
  }
}

function notFound({ request }: Incoming): never {
  throw new DevError("noSuchPath", `There is nothing at ${new URL(request.url).pathname}.`);
}

/** Each epoch looks at a server's tools anew, and would repeat the same warnings at every save. */
function once(log: Log): Log {
  const said = new Set<string>();
  return (level, message, context) => {
    if (!said.has(message)) log(level, message, context);
    said.add(message);
  };
}

export async function startDevServer(options: DevOptions): Promise<DevServer> {
  const { source, env, envFile, allowEnv } = options;
  const paths = statePaths(source);
  // Undone in the reverse order, at the end or if the start fails.
  await using started = new AsyncDisposableStack();
  const claim = await claimFolder(paths);
  started.defer(claim.release);

  const guard = new WorkbenchGuard();
  const tokens = { receipts: newToken(), proxy: newToken() };
  const secrets = [guard.token, tokens.receipts, tokens.proxy, ...secretsIn(env)];
  const safe = new SafeText(source, secrets);
  const trace = new Trace(safe);
  const logs = new Logs(safe, trace);
  const log: Log = (...entry) => {
    logs.record(...entry);
    options.log(...entry);
  };

  const mcpSessions = new McpSessions(trace);
  const serverModules = new Map<string, string[]>();
  const pool = createMcpPool({
    env,
    allowEnv,
    log,
    home: abHome(env),
    credentials: options.credentials,
    sourceRoot: source,
    modules: serverModules,
    observe: (...seen) => mcpSessions.observeShared(...seen, project.active?.id),
  });
  const opened = await options.openRuntime({ store: paths.store, log, pool: { ...pool, log: once(log) } });
  const runtime = { ...opened, takesUploads: true };
  started.defer(async () => void (await Promise.all([pool.close(), runtime.store.close()])));

  const workspace = runtime.project ?? source;
  const calls = new CallLog();
  const chats = new ChatRecorder(workspace);
  const project: Project = new Project(
    { ...runtime, source, project: workspace, paths, trace, calls, chats, serverModules, envFile, allowEnv },
    options.mode,
  );
  started.defer(() => project.close());
  const sessions = new Sessions(project.agents);
  const chat = socketHandler({ sessions });
  const websocket = socketsOf(chat);
  const hostSessions = new HostSessions(hostLauncher(project), findTerminal, trace);
  const invocations = new Invocations({
    sessions,
    mcpSessions,
    receipts: () => ({ url: server.url.origin, token: tokens.receipts }),
    offerInChat(sessionId, id) {
      const resume = JSON.stringify({ id, type: "session-resume", sessionId });
      for (const socket of chat.sockets) socket.data.connection?.receive(resume);
    },
  });
  const evals = new EvalRunner(project, options.evalRuntimes(log));

  const areas = [
    projectApi(project),
    invocationsApi(project, invocations),
    runsApi(project, invocations),
    chatApi(),
    sessionsApi(hostSessions),
    mcpApi(project, mcpSessions),
    appsApi(mcpSessions, new Apps()),
    callsApi(calls, runtime.store.sessions, secrets),
    evalsApi(project, evals),
    traceApi(trace.entries),
    logsApi(logs.records),
    receiptsApi(tokens.receipts, { trace, hostSessions, project }),
    proxyApi(tokens.proxy, project, mcpSessions),
  ];
  async function page(incoming: Incoming): Promise<Response> {
    const url = new URL(incoming.request.url);
    if (url.searchParams.has("token")) return guard.trade(url);
    const { request, path } = incoming;
    const found = await options.pages(request, path);
    if (found || !request.headers.get("accept")?.includes("text/html")) return found ?? notFound(incoming);
    // A browser gets the Workbench, which says that it has no such page.
    const { body, headers } =
      (await options.pages(new Request(url, { method: request.method }), "/")) ?? notFound(incoming);
    headers.delete("etag");
    return new Response(body, { status: 404, headers });
  }
  const fetch = createRouter(
    [
      ...areas.map((area) => areaGroup(area, guard.check)),
      filesGroup({ sessions, store: runtime.store, log }, guard),
      devGroup(guard.check, { "/api/*": { ALL: notFound } }),
      devGroup(anyone, { "*": { ALL: page } }),
    ],
    (level, message, context) =>
      log(level, message, { ...context, source: "server", kind: "request.failed" }),
  );

  await project.rebuild({ force: true });
  const server: Server<DevSocketData> = listen(options.port, {
    fetch,
    websocket,
    maxRequestBodySize: 2 * MAX_FILE_BYTES,
  });
  claim.publish(server.url, tokens);

  // The server listens to the last, so that a host which is told to stop can still post its receipts.
  started.defer(async () => {
    // The pool too, since some of these may be waiting for a server that is still starting.
    await Promise.all([
      invocations.close(),
      evals.close(),
      hostSessions.close(),
      sessions.drain(0),
      pool.close(),
    ]);
    for (const relay of websocket.relays) relay.stop("`ab dev` is stopping");
    await Promise.all([mcpSessions.close(), ...websocket.relays.values().map(({ ended }) => ended)]);
    trace.entries.close();
    logs.records.close();
    // One turn of the event loop, in which the streams that have just ended say so.
    await Bun.sleep(1);
    void server.stop(true);
  });
  const running = started.move();
  return { url: server.url.origin, guard, stop: () => running.disposeAsync() };
}
