// What `ab`'s sandbox would keep from commands besides files, for a host's sandbox to do the same.
import { hasWholeNetwork } from "../../bundle/network.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import { serverVariables } from "../../bundle/variables.ts";
import { isPublicAddress, literalAddress } from "../../system/addresses.ts";
import { INHERITED } from "../../system/environment.ts";
import { parseHostPattern } from "../../system/host-list.ts";
import type { Attachment, Confinement } from "./plugin.ts";

/** A host takes a listed private address at its word, and only the operator may allow one. */
function isPublic(entry: string): boolean {
  const { host = "" } = parseHostPattern(entry) ?? {};
  const address = literalAddress(host);
  return address ? isPublicAddress(address) : !/(^|\.)localhost$/.test(host);
}

export function confinementOf(bundle: ResolvedBundle, { allowNet = [] }: Attachment): Confinement {
  const { network } = bundle.policies.sandbox;
  const listed = Array.isArray(network) ? network.filter(isPublic) : [];
  const forServers = bundle.mcpServers
    .flatMap(serverVariables)
    .flatMap(({ source, name }) => (source === "environment" ? name : []));
  return {
    network: hasWholeNetwork(bundle) || [...listed, ...allowNet],
    variables: [...bundle.env, ...forServers].filter((name) => !INHERITED.includes(name)),
  };
}
