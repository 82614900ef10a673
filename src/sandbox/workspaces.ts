// Gives each conversation its folder, and ends what has been idle or has outlived its ttl.

import { homedir, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { BUNDLE_FILES } from "../bundle/files.ts";
import { MIB } from "../bundle/limits.ts";
import { withPluginPath } from "../bundle/plugin/places.ts";
import type { ResolvedBundle } from "../bundle/types.ts";
import type { Environment } from "../system/environment.ts";
import { makePrivateFolder } from "../system/private-files.ts";
import { Failure } from "../wire/failure.ts";
import type { Log } from "../wire/log.ts";
import { isPublic } from "../wire/users.ts";
import { hooksFolder, planLayouts } from "./layout.ts";
import type { Terms } from "./limits/account.ts";
import { type Ceilings, limitsOf } from "./limits/values.ts";
import type { NetworkGrants } from "./network/types.ts";
import { inspect, realPath } from "./paths.ts";
import { defaultFolder, makeDatedFolder, PrivateFolders } from "./private-folders.ts";
import { hasSeatbelt, riskWarning, sandboxProblem } from "./probe.ts";
import { distrustFolder } from "./programs.ts";
import type { RunnerOptions } from "./runner.ts";
import { Sandboxes } from "./sandboxes.ts";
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
  /** Whether a file can come in the middle of a conversation. */
  takesUploads?: boolean;
  noSandbox?: boolean;
  network?: NetworkGrants;
  /** The most that the operator lets one user have, whatever the bundle says. */
  ceilings?: Ceilings;
  log: Log;
}

/** For `inherit` alone. */
const sandboxesOf = new WeakMap<Workspaces, () => Sandboxes>();

export function findProject(path: string): string {
  const real = realPath(resolve(path));
  if (inspect(real)?.isDirectory()) return real;
  throw new Failure("USAGE", `--project: ${resolve(path)} is not a folder`, {
    hint: "Create it, or name another.",
  });
}

export function createWorkspaces(options: WorkspacesOptions): Workspaces {
  const { bundle, source = bundle.source, home, log, ceilings = {} } = options;
  const env = withPluginPath(options.env, bundle);
  const policy = bundle.policies.sandbox;
  const project = options.project === undefined ? undefined : findProject(options.project);
  const folder = realPath(resolve(options.folder ?? defaultFolder(home)));
  distrustFolder(project ?? folder);
  const folders = new PrivateFolders(folder, bundle.key, policy.ttl);
  const userHome = realPath(resolve(env.HOME || homedir()));
  const mayConfine = !options.noSandbox || bundle.mode === "hosted";
  let hasRefusedUnasked = false;
  let hasSandbox: Promise<boolean> | undefined;
  let layoutOf: ReturnType<typeof planLayouts> | undefined;

  const warn = (message: string): void => log("warn", message, { source: "sandbox" });
  let sandboxes = new Sandboxes(policy.idleTimeout, warn);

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

  const inBackground = (work: Promise<unknown>): void => sandboxes.inBackground(work);

  function plan(): ReturnType<typeof planLayouts> {
    layoutOf ??= planLayouts({ bundle, source, userHome, hide: [home, folder, ...(options.hide ?? [])] });
    return layoutOf;
  }

  /** All that a running sandbox keeps of the bundle. A mount stays with its folder, even if another takes the name. */
  function confinement(): string {
    const { skills, denied: _, ...layout } = plan()(project ?? folder, folder, project === undefined);
    const mounts = skills.filter(inspect).map((path) => [path, inspect(path)?.ino]);
    return JSON.stringify([bundle.key, bundle.mode, policy, bundle.policies.approval.deny, layout, mounts]);
  }

  function confined(): Sandboxes {
    sandboxes.confinement ??= confinement();
    return sandboxes;
  }

  function expire(root: string): void {
    folders.retire(root);
    sandboxes.guards.delete(root);
    const stopped = sandboxes.active.release((conversation) => conversation.root === root, EXPIRED);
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
    const isShared = policy.scope === "assistant" && !throwaway && !isPublic(sessionId);
    const root = (!throwaway && project) || (isShared ? folders.root(user) : folders.root(user, sessionId));
    const conversation = folders.conversation(user, sessionId);

    const isPrivate = root !== project;
    const uploads = isPrivate ? root : join(conversation, "output", "uploads");

    function enter(): string {
      sandboxes.active.touch(conversation);
      if (!isPrivate) return root;
      if (folders.isExpired(root)) expire(root);
      folders.create(root, conversation);
      folders.register({ user, sessionId });
      return root;
    }

    function layout(): Layout {
      return plan()(root, join(conversation, "output"), isPrivate);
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
      // A sandbox shows only what exists, and would have to be stopped for the first upload.
      else if (options.takesUploads) makePrivateFolder(uploads);
      return {
        root,
        layout,
        guards: sandboxes.guards,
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
      userFolder() {
        // Nameless callers have nothing in common, and others read what a public session knows.
        const own = folders.servers(user, throwaway || isPublic(sessionId) ? sessionId : undefined);
        makeDatedFolder(own);
        folders.register({ user, sessionId });
        return own;
      },
      layout,
      isSandboxed,
      takeNotice() {
        const loss = sandboxes.active.takeLoss(conversation);
        return isPrivate && folders.takeLoss(root, conversation) ? EXPIRED : loss;
      },
      async run(command, commandOptions) {
        const [{ createRunner }, hasFullSandbox] = await Promise.all([import("./runner.ts"), isSandboxed()]);
        const isConfined = hasFullSandbox || (mayConfine && (await hasSeatbelt()));
        enter();
        // A sandbox can hide only what exists.
        for (const path of [home, folder]) makePrivateFolder(path);
        if (bundle.commandHooks.length > 0) makePrivateFolder(hooksFolder(join(conversation, "output")));
        const create = () => createRunner(runnerOptions(hasFullSandbox, isConfined));
        return confined().active.run(
          { folder: conversation, user, sessionId, root },
          create,
          command,
          commandOptions,
        );
      },
      async reserve(bytes) {
        if (isPrivate) await reserve(bytes);
      },
      hasSandbox: () => sandboxes.active.has(conversation),
      stopCommands: (reason) => sandboxes.active.stop((each) => each.root === root, reason),
    };
  }

  const workspaces: Workspaces = {
    open,
    inherit(earlier) {
      const running = sandboxesOf.get(earlier)?.();
      if (running?.confinement === confinement()) sandboxes = running.share();
    },
    hasRefusedUnasked: () => hasRefusedUnasked,
    leave: (sessionId) =>
      sandboxes.active.release((each) => each.sessionId === sessionId, "The conversation was closed."),
    dismiss: (user) => sandboxes.active.release((each) => each.user === user, "The user was erased."),
    async prepare() {
      const { keepSwept } = await import("./backends/temporary.ts");
      inBackground(Promise.all([folders.temporary("").folder, tmpdir()].map(keepSwept)));
      const isConfined = mayConfine && !(await sandboxProblem());
      const { reportLimits } = await import("./limits/report.ts");
      const runsCommands =
        (bundle.manifest.tools?.includes("bash") ?? true) || bundle.commandHooks.length > 0;
      const limits = limitsOf(bundle, ceilings, project === undefined);
      await reportLimits(limits, { isSandboxed: isConfined, runsCommands }, log);
    },
    async discard(owner) {
      const conversation = folders.conversation(owner.user, owner.sessionId);
      await sandboxes.active.release((each) => each.folder === conversation, "The conversation was deleted.");
      await folders.discard(owner);
    },
    async close() {
      clearInterval(sweeper);
      await sandboxes.release();
    },
  };
  sandboxesOf.set(workspaces, confined);
  return workspaces;
}
