// One conversation's commands. Its sandbox lives only as long as something runs in it.
import type { SandboxPolicy } from "../bundle/types.ts";
import { Queue } from "../system/waiting.ts";
import { Failure } from "../wire/failure.ts";
import type { Live, Setting } from "./backends/backend.ts";
import { confinedBackend } from "./backends/confined.ts";
import { plainBackend } from "./backends/plain.ts";
import { writesToGit } from "./bubblewrap/mounts.ts";
import type { Undone } from "./guard/undo.ts";
import type { Difference } from "./guard/versions.ts";
import { noteAbout, questionAbout, warningAbout } from "./guard/wording.ts";
import { Account, type Permit, type Terms } from "./limits/account.ts";
import type { Tenant } from "./limits/tenants.ts";
import { createNetwork, type NetworkOptions } from "./network/network.ts";
import { isDenied } from "./path-rules.ts";
import type { ShellLimits } from "./shell.ts";
import type { CommandOptions, CommandOutcome, Layout, Needs } from "./types.ts";

const DEFAULT_TIMEOUT_MS = 120_000;
const DEFAULT_MAX_RUN_MS = 600_000;

export interface RunnerOptions extends Setting, NetworkOptions {
  policy: SandboxPolicy;
  isSandboxed: boolean;
  /** Also true under Seatbelt, which enforces no limits. */
  isConfined: boolean;
  /** Absent if the user has no limits. */
  terms?: Terms;
  /** Called when a change to a protected file stays undone or a host is refused, and nobody was asked about it. */
  onUnasked(): void;
}

export interface Runner {
  run(command: string, options: CommandOptions): Promise<CommandOutcome>;
  /** Kills whatever runs. The reason is reported with the running command, or else with the next. */
  stop(reason: string): Promise<void>;
  /** Whether closing would stop a process or delete a file. */
  hasLeftovers(): boolean;
  close(reason: string): Promise<void>;
}

/** A default gives way where it cannot be enforced, but a limit that the bundle asks for does not. */
function requireLimits({ policy, isSandboxed, isConfined }: RunnerOptions): void {
  const key = (["maxProcessCount", "maxMemoryMb"] as const).find((name) => policy[name] !== undefined);
  if (!key || isSandboxed) return;
  throw new Failure(
    "SANDBOX",
    `The command was not run, because ${key} cannot be enforced ${isConfined ? "by Seatbelt" : "without a sandbox"}.`,
    {
      hint: "Run `ab` on Linux with a sandbox, or remove the limit from policies/sandbox.json.",
    },
  );
}

function shellLimits({ terms, isSandboxed }: RunnerOptions): ShellLimits {
  if (!terms || !isSandboxed) return {};
  // Well above the limit, so that the watch sees the excess and can name it.
  return {
    maxTasks: 2 * terms.limits.maxProcessCount,
    cgroup: Account.of(terms).cgroup(),
    isExpendable: true,
  };
}

/** Git gets a sandbox of its own, so that what is lifted for it stays out of reach of processes that live on. */
function runsApart({ root, repository, isExposed }: Layout, needs: Needs): boolean {
  const needsMore = needs.git !== undefined && repository !== undefined && repository.top !== root;
  return isExposed !== false && (writesToGit(needs) || needsMore || needs.isReadOnly === true);
}

export function createRunner(options: RunnerOptions): Runner {
  const { root, policy, terms } = options;
  const network = createNetwork(options);
  const notes: string[] = [];
  const lives = new Map<Live, Tenant>();
  /** Those whose command has ended and left nothing running. */
  const spent = new WeakSet<Live>();
  /** What was undone during the running command. */
  let undone: Undone[] | undefined;
  /** The one that background processes live in. */
  let lasting: Live | undefined;
  /** The one that a command is running in. */
  let busy: Live | undefined;
  const queue = new Queue();
  let isClosed = false;

  const backend = (options.isConfined ? confinedBackend : plainBackend)(options, {
    onUndone: (changes) => (undone ? undone.push(...changes) : leaveUndone(changes)),
    onHalt: (reason) => notes.push(reason),
  });

  async function start(layout: Layout, needs: Needs): Promise<Live> {
    const live = await backend.start(layout, { network, limits: shellLimits(options), needs });
    const tenant: Tenant = {
      pid: live.pid,
      isRunningCommand: () => busy === live,
      stop(rule) {
        if (spent.has(live)) return stop([live], undefined, 0);
        const what = busy === live ? "The command was" : "Background processes were";
        return stop([live], `${what} stopped, because ${rule}.`, 0);
      },
    };
    lives.set(live, tenant);
    if (terms) Account.of(terms).host(tenant, live.finished);
    void live.finished.then(() => {
      lives.delete(live);
      if (lasting === live) lasting = undefined;
    });
    return live;
  }

  function leaveUndone(changes: Undone[], wasAsked = false): void {
    notes.push(noteAbout(root, changes, false));
    options.warn(warningAbout(root, changes));
    if (!wasAsked) options.onUnasked();
  }

  async function settle(changes: Undone[], confirm: CommandOptions["confirm"]): Promise<void> {
    // No answer beats a deny rule, and a server's users do not decide what runs outside their sandbox.
    const layout = options.layout();
    const isRefused = ({ path, after }: Difference): boolean =>
      isDenied(layout, path, after?.kind === "folder") !== undefined;
    if (!options.isProject || changes.some(({ differences }) => differences.some(isRefused)))
      return leaveUndone(changes);
    const answer = await confirm?.(questionAbout(root, changes)).catch(() => undefined);
    if (!answer) return leaveUndone(changes, answer === false);
    await backend.approve(changes);
    notes.push(noteAbout(root, changes, true));
  }

  async function stop(chosen: Live[], reason?: string, patienceMs?: number): Promise<void> {
    if (chosen.length > 0 && reason) notes.push(reason);
    await Promise.all(chosen.map((live) => live.halt(undefined, patienceMs).then(() => live.finished)));
  }

  async function stopIfOutdated(): Promise<void> {
    const live = lasting;
    if (!live || (await live.isCurrent())) return;
    await stop([live], "Background processes were stopped, because a protected or secret file changed.");
  }

  async function ready(needs: Needs): Promise<Live> {
    await stopIfOutdated();
    const layout = options.layout();
    if (options.isConfined && runsApart(layout, needs)) return start(layout, needs);
    lasting ??= await start(layout, { isLasting: needs.isLasting });
    return lasting;
  }

  /** Ends the command, and if it can be told apart, nothing that earlier ones started. */
  async function cutShort(live: Live, reason: string): Promise<void> {
    notes.push(reason);
    if (!(await live.interrupt())) await stop([live]);
  }

  async function runIn(
    live: Live,
    line: string,
    { timeoutMs, signal, onOutput }: CommandOptions,
    permit?: Permit,
  ): Promise<number | undefined> {
    const limit = Math.min(timeoutMs ?? DEFAULT_TIMEOUT_MS, policy.maxRunMs ?? DEFAULT_MAX_RUN_MS);
    const maxFileBytes = Math.min(policy.maxFileBytes ?? Infinity, permit?.maxFileBytes ?? Infinity);
    if (signal.aborted && live === lasting && !isClosed) return undefined;
    let cut: Promise<void> | undefined;
    const expire = (): unknown =>
      (cut ??= cutShort(live, `The command was stopped at its time limit of ${limit} ms.`));
    const interrupt = (): unknown => (cut ??= cutShort(live, "The command was interrupted."));
    const deadline = setTimeout(expire, limit);
    signal.addEventListener("abort", interrupt);
    busy = live;
    const ending = signal.aborted || isClosed ? undefined : await live.run({ line, maxFileBytes, onOutput });
    clearTimeout(deadline);
    signal.removeEventListener("abort", interrupt);
    await cut;
    busy = undefined;
    if (ending && !ending.isBusy) spent.add(live);
    if (!ending?.isBusy) await stop([live]);
    else if (live !== lasting)
      await stop([live], "What a line with git leaves running is stopped. Start it in a line of its own.");
    await stopIfOutdated();
    const code = cut ? undefined : ending?.code;
    // A file that reaches the bundle's own limit says nothing about the user's.
    const isUsersCap = maxFileBytes === permit?.maxFileBytes;
    notes.push(...((await permit?.settle(isUsersCap ? code : undefined, lives.get(live))) ?? []));
    return code;
  }

  async function execute(command: string, commandOptions: CommandOptions): Promise<CommandOutcome> {
    requireLimits(options);
    using permit = terms && (await Account.of(terms).admit(lasting === undefined));
    const live = await ready(commandOptions.needs ?? {});
    const changes: Undone[] = [];
    undone = changes;
    const running = network.follow(command, commandOptions, (followed) =>
      runIn(live, command, followed, permit),
    );
    const code = await running.finally(() => (undone = undefined));
    if (changes.length > 0) await settle(changes, commandOptions.confirm);
    return { code, notes: [...notes.splice(0), ...network.takeNotes()] };
  }

  return {
    run: (command, commandOptions) => queue.run(() => execute(command, commandOptions)),
    stop: (reason) => stop([...lives.keys()], reason),
    hasLeftovers: () => lasting !== undefined || backend.hasFiles(),
    async close(reason) {
      isClosed = true;
      await stop([...lives.keys()], reason);
      await queue.settled();
      await backend.close();
    },
  };
}
