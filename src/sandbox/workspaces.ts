// Gives each conversation its folder, and ends what has been idle or has outlived its ttl.

import { homedir, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { BUNDLE_FILES } from "../bundle/files.ts";
import type { ResolvedBundle } from "../bundle/types.ts";
import type { Environment } from "../system/environment.ts";
import { makePrivateFolder } from "../system/private-files.ts";
import { describeError, Failure } from "../wire/failure.ts";
import type { Log } from "../wire/log.ts";
import { Conversations } from "./conversations.ts";
import type { Guards } from "./guard/leases.ts";
import { planLayouts } from "./layout.ts";
import type { Terms } from "./limits/account.ts";
import { type Ceilings, limitsOf, MIB } from "./limits/values.ts";
import type { NetworkGrants } from "./network/types.ts";
import { inspect, realPath } from "./paths.ts";
import { defaultFolder, PrivateFolders } from "./private-folders.ts";
import { hasSeatbelt, riskWarning, sandboxProblem } from "./probe.ts";
import { distrustFolder } from "./programs.ts";
import type { RunnerOptions } from "./runner.ts";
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
  /** The most that the operator lets one user have, whatever the bundle says. */
  ceilings?: Ceilings;
  log: Log;
}

export function findProject(path: string): string {
  const real = realPath(resolve(path));
  if (inspect(real)?.isDirectory()) return real;
  throw new Failure("USAGE", `--project: ${resolve(path)} is not a folder`, {
    hint: "Create it, or name another.",
  });
}

export function createWorkspaces(options: WorkspacesOptions): Workspaces {
  const { bundle, source = bundle.source, home, env, log, ceilings = {} } = options;
  const policy = bundle.policies.sandbox;
  const project = options.project === undefined ? undefined : findProject(options.project);
  const folder = realPath(resolve(options.folder ?? defaultFolder(home)));
  distrustFolder(project ?? folder);
  const folders = new PrivateFolders(folder, bundle.key, policy.ttl);
  const userHome = realPath(resolve(env.HOME || homedir()));
  const active = new Conversations(policy.idleTimeout, inBackground);
  const chores = new Set<Promise<void>>();
  const mayConfine = !options.noSandbox || bundle.mode === "hosted";
  const guards: Guards = new Map();
  let hasRefusedUnasked = false;
  let hasSandbox: Promise<boolean> | undefined;
  let layoutOf: ReturnType<typeof planLayouts> | undefined;

  const warn = (message: string): void => log("warn", message, { source: "sandbox" });

  async function findSandbox(): Promise<boolean> {
    if (!mayConfine) return false;
    const problem = await sandboxProblem();
    if (problem && !(await hasSeatbelt())) warn(await riskWarning());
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

  function expire(root: string): void {
    folders.retire(root);
    guards.delete(root);
    const stopped = active.release((conversation) => conversation.root === root, EXPIRED);
    inBackground(stopped.then(() => folders.emptyTrash()));
  }

  async function sweep(): Promise<void> {
    for (const root of folders.expired()) expire(root);
  }
  const sweeper = policy.ttl
    ? setInterval(() => inBackground(sweep()), Math.min(policy.ttl, SWEEP_MS))
    : undefined;
  sweeper?.unref();

  function open({ user, sessionId }: Owner, { throwaway = false } = {}): Workspace {
    const isShared = policy.scope === "assistant" && !throwaway;
    const root = (!throwaway && project) || (isShared ? folders.root(user) : folders.root(user, sessionId));
    const conversation = folders.conversation(user, sessionId);

    const isPrivate = root !== project;
    const uploads = isPrivate ? root : join(conversation, "output", "uploads");

    function enter(): string {
      active.touch(conversation);
      if (!isPrivate) return root;
      if (folders.isExpired(root)) expire(root);
      folders.create(root, conversation);
      folders.register({ user, sessionId });
      return root;
    }

    function layout(): Layout {
      layoutOf ??= planLayouts({ bundle, source, userHome, hide: [home, folder, ...(options.hide ?? [])] });
      return layoutOf(root, join(conversation, "output"), isPrivate);
    }

    function terms(isOwn = isPrivate): Terms | undefined {
      const limits = limitsOf(bundle, ceilings, isOwn);
      if (Object.values(limits).every((limit) => limit === Infinity)) return undefined;
      return { key: `${isOwn} ${folders.root(user)}`, limits, holdings: folders.holdings(user), warn };
    }

    async function reserve(bytes: number): Promise<void> {
      const limited = bytes > 0 && terms(true);
      if (!limited) return;
      folders.register({ user, sessionId });
      await (await import("./limits/account.ts")).Account.of(limited).reserve(bytes);
    }

    function runnerOptions(hasFullSandbox: boolean, isConfined: boolean): RunnerOptions {
      const temporary = isPrivate ? folders.temporary(user) : { folder: tmpdir(), label: "project" };
      if (isPrivate) makePrivateFolder(temporary.folder);
      return {
        root,
        layout,
        guards,
        policy,
        bundle,
        grants: options.network,
        terms: terms(),
        isSandboxed: hasFullSandbox,
        isConfined,
        isProject: !isPrivate,
        env,
        home,
        // What belongs to a private workspace is deleted with it.
        stateFolder: isPrivate ? dirname(root) : home,
        temporary,
        userHome,
        uploads: isPrivate ? undefined : uploads,
        skillsFolder: join(bundle.root, BUNDLE_FILES.SKILLS_DIR),
        warn,
        onUnasked: () => (hasRefusedUnasked = true),
      };
    }

    return {
      root,
      cache: resolve(home, "cache"),
      uploads: {
        folder: uploads,
        state: conversation,
        maxBytes: limitsOf(bundle, ceilings, true).maxDiskMb * MIB,
        reserve,
      },
      policies: bundle.policies,
      enter,
      layout,
      isSandboxed,
      takeNotice() {
        const loss = active.takeLoss(conversation);
        return isPrivate && folders.takeLoss(root, conversation) ? EXPIRED : loss;
      },
      async run(command, commandOptions) {
        const [{ createRunner }, hasFullSandbox] = await Promise.all([import("./runner.ts"), isSandboxed()]);
        const isConfined = hasFullSandbox || (mayConfine && (await hasSeatbelt()));
        enter();
        // A sandbox can hide only what exists.
        for (const path of [home, folder]) makePrivateFolder(path);
        const create = () => createRunner(runnerOptions(hasFullSandbox, isConfined));
        return active.run({ folder: conversation, sessionId, root }, create, command, commandOptions);
      },
      async reserve(bytes) {
        if (isPrivate) await reserve(bytes);
      },
      stopCommands: (reason) => active.stop((each) => each.root === root, reason),
    };
  }

  return {
    open,
    hasRefusedUnasked: () => hasRefusedUnasked,
    leave: (sessionId) =>
      active.release((each) => each.sessionId === sessionId, "The conversation was closed."),
    async prepare() {
      const { keepSwept } = await import("./backends/temporary.ts");
      inBackground(Promise.all([folders.temporary("").folder, tmpdir()].map(keepSwept)));
      const isConfined = mayConfine && !(await sandboxProblem());
      const { reportLimits } = await import("./limits/report.ts");
      await reportLimits(limitsOf(bundle, ceilings, project === undefined), isConfined, log);
    },
    async discard(owner) {
      const conversation = folders.conversation(owner.user, owner.sessionId);
      await active.release((each) => each.folder === conversation, "The conversation was deleted.");
      await folders.discard(owner);
    },
    async close() {
      clearInterval(sweeper);
      inBackground(active.release(() => true, "`ab` is stopping."));
      await Promise.all(chores);
    },
  };
}
