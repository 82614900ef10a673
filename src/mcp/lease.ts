// One bundle's hold on a server, through which each user reaches it with their own credentials.
import type { McpServer } from "../bundle/types.ts";
import { ASK_IN_CHAT, type Asker } from "../system/credentials.ts";
import { Failure, isFailure } from "../wire/failure.ts";
import { LOGIN_RETURN_PATH } from "../wire/serving/logins.ts";
import type { Instance } from "./instance.ts";
import type { Instances } from "./instances.ts";
import { type LaunchContext, readAccess } from "./logins/access.ts";
import { obtain } from "./logins/obtain.ts";
import type { Connection, McpScope, ServerLists } from "./types.ts";

export interface Lease {
  readonly server: McpServer;
  /** The instance whose lists every user is given. */
  lister: Instances["lister"];
  /** Lends the connection of the scope's user and workspace, which starts now if it is not running. */
  use<T>(
    scope: McpScope | undefined,
    work: (connection: Connection) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T>;
  /** What that connection lists. */
  lists(scope: McpScope, signal?: AbortSignal): Promise<ServerLists>;
  /** True if a call would go out with the user's own login or secrets. */
  isPersonal(scope: McpScope): Promise<boolean>;
  /** If `work` fails for want of a login, gets one from the caller and runs it again. `isForced` asks first. */
  withLogin<T>(caller: McpScope & Asker, work: () => Promise<T>, isForced?: boolean): Promise<T>;
  leave: Instances["leave"];
  dismiss: Instances["dismiss"];
  /** The last release stops the server. */
  release(): Promise<void>;
}

interface LeaseParts extends Pick<Lease, "server" | "release"> {
  context: LaunchContext;
  instances: Instances;
  neutral: McpScope;
  served?: { address?(): string | undefined };
}

export function createLease({ server, context, instances, neutral, served, release }: LeaseParts): Lease {
  async function onInstance<T>(
    scope: McpScope,
    work: (instance: Instance) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    return instances.use(scope, await readAccess(server, context, scope), work, signal);
  }

  /** The operator's commands are no remedy for a served user. */
  function forUser(error: unknown, hint?: string): unknown {
    if (!served || !isFailure(error, "MCP_LOGIN")) return error;
    return new Failure(error.code, error.message, { hint, cause: error });
  }

  return {
    server,
    release,
    lister: (scope) => instances.lister(scope),
    leave: instances.leave,
    dismiss: instances.dismiss,
    use: (scope = neutral, work, signal) =>
      onInstance(scope, (instance) => instance.use(work, signal), signal),
    lists: (scope, signal) => onInstance(scope, (instance) => instance.lists(signal), signal),
    isPersonal: async (scope) => (await readAccess(server, context, scope)).isPersonal,
    async withLogin(caller, work, isForced) {
      try {
        if (!isForced || !caller.askSecret) return await work();
      } catch (error) {
        if (!isFailure(error, "MCP_LOGIN") || !caller.askSecret) throw forUser(error, ASK_IN_CHAT);
      }
      const address = served?.address?.();
      await obtain(server, context, caller, address && address + LOGIN_RETURN_PATH);
      return work().catch((error) => Promise.reject(forUser(error)));
    },
  };
}
