// The conversations that work in one folder share its guard, which lasts as long as any of them needs it.
import { Guard, type GuardOptions } from "./guard.ts";

export interface Lease {
  guard: Guard;
  release(): Promise<void>;
}

/** One bundle's guards, by the folder. */
export type Guards = Map<string, { guard: Guard; users: number }>;

export function leaseGuard(options: GuardOptions & { root: string; guards: Guards }): Lease {
  const { root, guards } = options;
  const shared = guards.get(root) ?? { guard: new Guard(options), users: 0 };
  guards.set(root, shared);
  shared.users++;
  return {
    guard: shared.guard,
    async release() {
      if (--shared.users > 0) return;
      if (guards.get(root) === shared) guards.delete(root);
      await shared.guard.close();
    },
  };
}
