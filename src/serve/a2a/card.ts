import type { ResolvedBundle } from "../../bundle/types.ts";
import { IMAGE_TYPES } from "../../tools/images.ts";
import { identityOf } from "../translation.ts";

export const VERSIONS = ["1.0", "0.3"];

const INPUT_MODES = ["text/plain", "application/json", ...IMAGE_TYPES, "application/pdf", "*/*"];

/** In the JSON of the version that the client asks for. A request that names none is one of 0.3. */
export function agentCard(bundle: ResolvedBundle, request: Request, base: URL): object {
  const { id, name, description, version } = identityOf(bundle);
  const url = new URL("a2a", base);
  // A card must have a skill, and the agent can be talked to whatever its skills are.
  const skills = bundle.skills.filter(({ modelInvocable }) => modelInvocable);
  const offered = skills.length > 0 ? skills : [{ name: id, description }];
  const card = {
    name,
    description,
    version,
    supportedInterfaces: VERSIONS.map((protocolVersion) => ({
      url,
      protocolBinding: "JSONRPC",
      protocolVersion,
    })),
    capabilities: { streaming: true, pushNotifications: false },
    defaultInputModes: INPUT_MODES,
    defaultOutputModes: ["text/plain", "*/*"],
    skills: offered.map(({ name, description }) => ({ id: name, name, description, tags: [name] })),
  };
  if ((request.headers.get("a2a-version") || "0.3").startsWith("0.")) {
    return {
      ...card,
      url,
      protocolVersion: "0.3.0",
      preferredTransport: "JSONRPC",
      securitySchemes: { bearer: { type: "http", scheme: "Bearer" } },
      security: [{ bearer: [] }],
    };
  }
  return {
    ...card,
    securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
    securityRequirements: [{ schemes: { bearer: { list: [] } } }],
  };
}
