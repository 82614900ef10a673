// Which limits hold for a user, and how the model is told of them.
import type { ResolvedBundle } from "../../bundle/types.ts";

const DEFAULTS = { maxMemoryMb: 2048, maxDiskMb: 2048, maxProcessCount: 512 };

/** For all of one user's conversations together. Infinite where there is none. */
export type UserLimits = typeof DEFAULTS;

export type Ceilings = Partial<UserLimits>;

export function limitsOf(
  { mode, policies }: Pick<ResolvedBundle, "mode" | "policies">,
  ceilings: Ceilings,
  isPrivate: boolean,
): UserLimits {
  function limit(key: keyof UserLimits): number {
    const wanted = policies.sandbox[key] ?? (isPrivate ? DEFAULTS[key] : Infinity);
    // A hosted bundle is a stranger's, so only the operator can give it more.
    const ceiling = ceilings[key] ?? (mode === "hosted" && isPrivate ? DEFAULTS[key] : Infinity);
    return Math.min(wanted, ceiling);
  }
  return {
    maxMemoryMb: limit("maxMemoryMb"),
    maxProcessCount: limit("maxProcessCount"),
    // A project's files are the operator's, and belong to no one user.
    maxDiskMb: isPrivate ? limit("maxDiskMb") : Infinity,
  };
}

export const memoryRule = ({ maxMemoryMb }: UserLimits): string =>
  `this user's commands may use ${maxMemoryMb} MiB of memory together (maxMemoryMb)`;

export const processRule = ({ maxProcessCount }: UserLimits): string =>
  `this user's commands may have ${maxProcessCount} processes and threads together (maxProcessCount)`;
