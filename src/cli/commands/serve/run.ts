import { resolve } from "node:path";
import type { Agent } from "../../../agent/agent.ts";
import { DailyLimit } from "../../../agent/model/daily-limit.ts";
import { sandboxProblem } from "../../../sandbox/probe.ts";
import { announce, type Source } from "../../../serve/bundles.ts";
import { type Listening, listen, type ServerOptions } from "../../../serve/server.ts";
import { createService, type Service } from "../../../serve/service.ts";
import { Follower } from "../../../sessions/erasure/follower.ts";
import type { Registry } from "../../../sessions/registry.ts";
import { reservations } from "../../../store/accounts/reservations.ts";
import { LONGEST_TIMER_MS } from "../../../system/waiting.ts";
import { startTelemetry } from "../../../telemetry/telemetry.ts";
import { describeError, Failure, isFailure } from "../../../wire/failure.ts";
import type { Log } from "../../../wire/log.ts";
import { DEFAULT_BUNDLE, requireBundle } from "../../bundle.ts";
import { askConsent } from "../../consent.ts";
import { isTerminal, log as plainLog, print, tell } from "../../output.ts";
import { closeRuntime, openRuntime } from "../../runtime.ts";
import { stopRequested } from "../../signals.ts";
import type { ServeValues } from "./flags.ts";
import { serverOptions } from "./options.ts";

/** Trying the sandbox starts processes, which would hold up the first requests. A turn that comes sooner tries it itself. */
const SETTLE_MS = 100;

const UNSHARED =
  "workspaces are in this replica's AB_HOME, so a session that moves to another replica loses its files. " +
  "Name a folder that all replicas share with --workspaces; for a single server, any folder will do.";

/** One object a line, for a log collector. */
const jsonLog: Log = (level, message, context) => {
  if (level === "debug" && !process.env.AB_DEBUG) return;
  tell(JSON.stringify({ time: new Date().toISOString(), level, message, ...context }));
};

const timerMs = (seconds: number): number => Math.min(seconds * 1000, LONGEST_TIMER_MS);

export async function runServe(flags: ServeValues): Promise<void> {
  const log = isTerminal(2) ? plainLog : jsonLog;

  const paths =
    flags.bundle.length > 0 || (flags.stdio && DEFAULT_BUNDLE === ".") ? flags.bundle : [DEFAULT_BUNDLE];
  const options = flags.stdio ? undefined : serverOptions(flags);
  const sources: Source[] = [];
  for (const path of paths) sources.push({ path, opened: await requireBundle(path, { mode: flags.mode }) });
  for (const { opened } of sources) await askConsent(opened.resolved, { trust: flags.trust, stored: flags });

  const workspacesFolder = flags.workspaces && resolve(flags.workspaces);
  let address = options?.publicUrl?.href;
  const served = { maxProcesses: flags["max-processes"] || Number.MAX_SAFE_INTEGER, address: () => address };
  const ceilings = {
    maxMemoryMb: flags["max-user-memory-mb"],
    maxDiskMb: flags["max-user-disk-mb"],
    maxProcessCount: flags["max-user-processes"],
  };
  const runtime = await openRuntime({ ...flags, bundle: "" }, log, {
    workspacesFolder,
    served,
    ceilings,
  });
  const dailyCost = flags["max-user-cost"];
  const { store } = runtime;
  if (dailyCost)
    runtime.dailyLimit = new DailyLimit(dailyCost, store.usage, store.bus && reservations(store));
  await using telemetry = await startTelemetry(runtime, log);
  runtime.observers = telemetry?.observers;
  const service = createService(runtime, {
    mode: flags.mode,
    maxUserTurns: flags["max-user-turns"],
    questionTimeoutMs: timerMs(flags["approval-timeout"]),
  });
  // One session's fault must not end everybody's.
  process.on("unhandledRejection", (error) => log("error", describeError(error)));
  const {
    bundles,
    sessions: { agents },
  } = service;
  bundles.consent = (bundle) => askConsent(bundle, { trust: flags.trust, stored: flags, mustNotWait: true });
  const stopping = stopRequested(() => bundles.reload());

  try {
    await using chores = new AsyncDisposableStack();
    bundles.serve(sources);
    for (const agent of agents.served) requirePrices(agent);
    const server = options && start(service, options, flags);
    address ??= server && `${server.url.replace(/\/\/(0\.0\.0\.0|\[::\])/, "//127.0.0.1")}/`;
    const parentLeft =
      flags.stdio && import("../../../serve/socket/stdio.ts").then(({ serveStdio }) => serveStdio(service));
    agents.whileServed((agent) => void announce(agent, agents));
    service.triggers.start();
    chores.adopt(new Follower(service.sessions), (follower) => follower.close());
    if (flags.retention) {
      const { keepRetention } = await import("../../../sessions/erasure/retention.ts");
      chores.defer(keepRetention(service.sessions, flags.retention));
    }
    if (server) setTimeout(() => bundles.keepCopies(), SETTLE_MS);
    setTimeout(reportSandbox, SETTLE_MS, flags, agents, log);
    // Until its first full collection, the runtime lets three times as much garbage pile up.
    setTimeout(Bun.gc, SETTLE_MS, true);

    await Promise.race(parentLeft ? [stopping, parentLeft] : [stopping]);
    log("info", "stopping", { runningTurns: service.sessions.runningTurns });
    await service.drain(timerMs(flags["drain-timeout"]));
    await server?.stop();
    await agents.close();
  } finally {
    await closeRuntime(runtime);
  }
}

/** A missing key only keeps the server from being ready, but a cost limit that cannot be held stops it. */
function requirePrices(agent: Agent): void {
  try {
    if (agent.dailyLimit || agent.settings.limits?.cost !== undefined) agent.model();
  } catch (error) {
    if (isFailure(error, "PRICE_MISSING")) throw error;
  }
}

async function reportSandbox(flags: ServeValues, agents: Registry, log: Log): Promise<void> {
  const problem = !flags["no-sandbox"] && (await sandboxProblem());
  if (problem) log("warn", `the bash tool is off: ${problem}`);
  if (/^postgres(ql)?:/i.test(flags.store ?? "") && !flags.workspaces && !flags.project)
    log("warn", UNSHARED);
  for (const { workspaces } of agents.served) await workspaces.prepare();
}

function start(service: Service, options: ServerOptions, flags: ServeValues): Listening {
  let server: Listening;
  try {
    server = listen(service, options);
  } catch (error) {
    const message = `cannot listen on ${flags.host}:${flags.port}: ${describeError(error)}`;
    throw new Failure("LISTEN_FAILED", message, {
      hint: "Choose another --port, or 0 for any that is free.",
    });
  }
  const { url } = server;
  const token = options.operatorToken;
  if (flags.json) print(JSON.stringify({ url, token }));
  service.log("info", `listening on ${url}`);
  if (!token || flags.token) return server;
  // A log may be kept and shared; a terminal has one reader.
  if (isTerminal(2)) tell(`  Chat:  ${options.publicUrl ?? `${url}/`}#token=${token}\n  Token: ${token}`);
  else service.log("info", "the operator's token is in the file operator-token in AB_HOME");
  return server;
}
