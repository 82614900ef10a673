// The instances of one server. One lists the tools for everybody; calls go to that of their user and workspace.
import type { McpServer } from "../bundle/types.ts";
import { FairPool } from "../system/fair-pool.ts";
import { Failure } from "../wire/failure.ts";
import type { Instance } from "./instance.ts";
import { scopeOf } from "./launch.ts";
import type { Access } from "./logins/access.ts";
import type { McpScope } from "./types.ts";

export interface InstancesOptions {
  /** With `isForAll` it may use nothing personal. */
  create(scope: McpScope, isForAll?: boolean): Instance;
  /** Stands in for a user when the tools are listed. */
  neutral: McpScope;
  /** With several users, none may call the instance that lists the tools: a call could change what all are sent. */
  isServed: boolean;
  size: number;
  idleMs: number;
}

export class Instances {
  readonly #options: InstancesOptions;
  readonly #divides: ReturnType<typeof scopeOf>;
  readonly #own: FairPool<Instance>;
  #lister?: { instance: Instance; key?: string };
  #isClosed = false;

  constructor(server: McpServer, options: InstancesOptions) {
    this.#options = options;
    this.#divides = scopeOf(server);
    this.#own = new FairPool({ size: options.size, idleMs: options.idleMs, isExclusive: false });
  }

  /** It runs for as long as the bundle is loaded. A sole user's first workspace gets it, so that nothing starts twice. */
  lister(scope: McpScope = this.#options.neutral): Instance {
    if (!this.#lister) {
      const { create, neutral, isServed } = this.#options;
      const isApart = isServed && (this.#divides.user || this.#divides.workspace);
      this.#lister = isApart
        ? { instance: create(neutral, true) }
        : { instance: create(scope, isServed), key: this.#keyOf(scope) };
      if (this.#isClosed) void this.#lister.instance.stop();
    }
    return this.#lister.instance;
  }

  use<T>(
    scope: McpScope,
    access: Access,
    work: (instance: Instance) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const lister = this.lister(scope);
    // Even a shared server has an instance for each user who brings credentials of their own.
    const { isServed, create } = this.#options;
    const key = this.#keyOf(scope, access.isPersonal && isServed);
    const isForAll = isServed && !access.isPersonal && !this.#divides.user;
    const run = (instance: Instance): Promise<T> => {
      instance.useAccess(access.id);
      return work(instance);
    };
    if (key === this.#lister?.key) return run(lister);
    return this.#own.use(
      { user: scope.user, sessionId: scope.sessionId, key, signal },
      // Not the caller's whole context, which would keep its turn in memory.
      () => create({ user: scope.user, workspace: scope.workspace }, isForAll),
      run,
    );
  }

  leave: FairPool<Instance>["leave"] = (sessionId, leaving) => this.#own.leave(sessionId, leaving);

  dismiss: FairPool<Instance>["dismiss"] = (user) => this.#own.dismiss(user);

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([
      this.#lister?.instance.stop(),
      this.#own.close(new Failure("MCP_FAILED", "it was stopped")),
    ]);
  }

  #keyOf({ user, workspace }: McpScope, isPersonal = false): string {
    return JSON.stringify([
      (this.#divides.user || isPersonal) && user,
      this.#divides.workspace && workspace.root,
    ]);
  }
}
