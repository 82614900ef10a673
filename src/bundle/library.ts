// The part of the library that reads no file. Node runs it too, so it may use nothing that Node 20 lacks.
export { BUNDLE_FILES } from "./files.ts";
export { validateManifest } from "./parts/manifest.ts";
export { validateMcpServerConfig } from "./parts/mcp-server.ts";
export { parseUserMdSeed } from "./parts/user-md.ts";
export { compileAgentsMd, resolveBundle } from "./resolve.ts";
export { applyUserMemorySeed } from "./seed.ts";
