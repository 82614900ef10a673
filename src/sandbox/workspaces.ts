// Gives each conversation its folder, and ends what has been idle or has outlived its ttl.

import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { BUNDLE_FILES } from "../bundle/files.ts";
import type { ResolvedBundle } from "../bundle/types.ts";
import type { Environment } from "../system/environment.ts";
import { makePrivateFolder } from "../system/private-files.ts";
import { LONGEST_TIMER_MS } from "../system/waiting.ts";
import { describeError, Failure } from "../wire/failure.ts";
import type { Log } from "../wire/log.ts";
import type { Guards } from "./guard/leases.ts";
import { planLayouts } from "./layout.ts";
import type { NetworkGrants } from "./network/types.ts";
import { inspect, realPath } from "./paths.ts";
import { defaultFolder, PrivateFolders } from "./private-folders.ts";
import { sandboxProblem } from "./probe.ts";
import type { Runner } from "./runner.ts";
import type { Layout, Owner, Workspace, Workspaces } from "./types.ts";

const SWEEP_MS = 60_000;
const EXPIRED =
  "The workspace reached its time to live, so its files were deleted and its processes stopped.";

export interface WorkspacesOptions {
  bundle: ResolvedBundle;
  /** AB_HOME. */
  home: string;
  /** A folder that the user named. Every conversation works in it, and it is never deleted. */
  project?: string;
  /** Where private workspaces go; by default in `home`. */
  folder?: string;
  /** The folder that the bundle is loaded from, if `bundle.root` is a copy of it. */
  source?: string;
  /** More paths to keep from the model, such as the operator's `--env-file`. */
  hide?: string[];
  env: Environment;
  noSandbox?: boolean;
  network?: NetworkGrants;
  log: Log;
}

/** Only a conversation that has run a command lately has one. */
interface Activity {
  root: string;
  runner: Runner;
  running: number;
  idle: Timer;
}

export function findProject(path: string): string {
  const real = realPath(resolve(path));
  if (inspect(real)?.isDirectory()) return real;
  throw new Failure("USAGE", `--project: ${resolve(path)} is not a folder`, {
    hint: "Create it, or name another.",
  });
}

export function createWorkspaces(options: WorkspacesOptions): Workspaces {
  const { bundle, source = bundle.source, home, env, log } = options;
  const policy = bundle.policies.sandbox;
  const project = options.project === undefined ? undefined : findProject(options.project);
  const folder = realPath(resolve(options.folder ?? defaultFolder(home)));
  const folders = new PrivateFolders(folder, bundle.key, policy.ttl);
  const userHome = realPath(resolve(env.HOME || homedir()));
  const active = new Map<string, Activity>();
  const chores = new Set<Promise<void>>();
  const guards: Guards = new Map();
  let hasUndoneUnasked = false;
  let hasSandbox: Promise<boolean> | undefined;
  let layoutOf: ReturnType<typeof planLayouts> | undefined;

  const warn = (message: string): void => log("warn", message, { source: "sandbox" });

  async function findSandbox(): Promise<boolean> {
    if (options.noSandbox && bundle.mode !== "hosted") return false;
    const problem = await sandboxProblem();
    if (problem) warn(`Commands have no sandbox, so each is high-risk. ${problem}`);
    return !problem;
  }

  function isSandboxed(): Promise<boolean> {
    hasSandbox ??= findSandbox();
    return hasSandbox;
  }

  /** Work that nobody waits for but `close`. */
  function inBackground(work: Promise<unknown>): void {
    const chore = work
      .then(undefined, (error) => warn(describeError(error)))
      .then(() => void chores.delete(chore));
    chores.add(chore);
  }

  async function release(conversation: string, reason: string): Promise<void> {
    const activity = active.get(conversation);
    active.delete(conversation);
    clearTimeout(activity?.idle);
    await activity?.runner.close(reason);
  }

  function expire(root: string): void {
    folders.retire(root);
    guards.delete(root);
    const users = [...active].filter(([, activity]) => activity.root === root);
    const stopped = Promise.all(users.map(([conversation]) => release(conversation, EXPIRED)));
    inBackground(stopped.then(() => folders.emptyTrash()));
  }

  async function sweep(): Promise<void> {
    for (const root of folders.expired()) expire(root);
  }
  const sweeper = policy.ttl
    ? setInterval(() => inBackground(sweep()), Math.min(policy.ttl, SWEEP_MS))
    : undefined;
  sweeper?.unref();

  function activate(conversation: string, root: string, runner: Runner): Activity {
    function onIdle(): void {
      if (activity.running === 0) inBackground(release(conversation, "The workspace was idle."));
    }
    const idle = setTimeout(onIdle, Math.min(policy.idleTimeout, LONGEST_TIMER_MS)).unref();
    const activity = { root, runner, running: 0, idle };
    active.set(conversation, activity);
    return activity;
  }

  function open({ user, sessionId }: Owner, { throwaway = false } = {}): Workspace {
    const isShared = policy.scope === "assistant" && !throwaway;
    const root = (!throwaway && project) || (isShared ? folders.root(user) : folders.root(user, sessionId));
    const conversation = folders.conversation(user, sessionId);

    function enter(): string {
      active.get(conversation)?.idle.refresh();
      if (root === project) return root;
      if (folders.isExpired(root)) expire(root);
      folders.create(root, conversation);
      return root;
    }

    function layout(): Layout {
      layoutOf ??= planLayouts({ bundle, source, userHome, hide: [home, folder, ...(options.hide ?? [])] });
      return layoutOf(root, join(conversation, "output"), root !== project);
    }

    return {
      root,
      policies: bundle.policies,
      enter,
      layout,
      isSandboxed,
      takeNotice: () => (root !== project && folders.takeLoss(root, conversation) ? EXPIRED : undefined),
      async run(command, commandOptions) {
        const [{ createRunner }, isConfined] = await Promise.all([import("./runner.ts"), isSandboxed()]);
        enter();
        // A sandbox can hide only what exists.
        for (const path of [home, folder]) makePrivateFolder(path);
        const skillsFolder = join(bundle.root, BUNDLE_FILES.SKILLS_DIR);
        const settings = {
          root,
          layout,
          guards,
          policy,
          bundle,
          grants: options.network,
          isSandboxed: isConfined,
          isProject: root === project,
          env,
          // What belongs to a private workspace is deleted with it.
          stateFolder: root === project ? home : dirname(root),
          userHome,
          skillsFolder,
          warn,
          onUnasked: () => (hasUndoneUnasked = true),
        };
        const activity = active.get(conversation) ?? activate(conversation, root, createRunner(settings));
        activity.running++;
        try {
          return await activity.runner.run(command, commandOptions);
        } finally {
          activity.running--;
          active.get(conversation)?.idle.refresh();
        }
      },
      async stopCommands(reason) {
        const users = [...active.values()].filter((activity) => activity.root === root);
        await Promise.all(users.map(({ runner }) => runner.stop(reason)));
      },
    };
  }

  return {
    open,
    hasUndoneUnasked: () => hasUndoneUnasked,
    async discard(owner) {
      await release(folders.conversation(owner.user, owner.sessionId), "The conversation was deleted.");
      await folders.discard(owner);
    },
    async close() {
      clearInterval(sweeper);
      for (const conversation of active.keys()) inBackground(release(conversation, "`ab` is stopping."));
      await Promise.all(chores);
    },
  };
}
