// What sandbox.json's `network` means.
import type { ResolvedBundle } from "./types.ts";

/** Otherwise commands reach only what a proxy lets through. A hosted bundle is not trusted with the machine's own. */
export const hasWholeNetwork = ({ policies, mode }: ResolvedBundle): boolean =>
  policies.sandbox.network === true && mode !== "hosted";
