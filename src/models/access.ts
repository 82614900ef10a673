// What lets a request in: the provider's key, and the headers that the operator adds for a gateway.
import type { Environment } from "../system/environment.ts";
import { headerLines, headerSecrets } from "../system/secrets.ts";
import { Failure } from "../wire/failure.ts";
import type { Endpoint } from "./format.ts";
import type { Provider } from "./providers.ts";

type Access = Pick<Endpoint, "key" | "accessHint" | "headers" | "secrets">;

const HEADER = /^([\w!#$%&'*+.^`|~-]+):[ \t]*([!-~][ -~]*)$/;

/** These describe the request itself. */
const RESERVED = /^(host|connection|content-(length|type|encoding)|transfer-encoding)$/;

export function readAccess(id: string, name: string, provider: Provider, env: Environment): Access {
  const keyVariable = provider.keys.find((variable) => env[variable]?.trim()) ?? (provider.keys[0] as string);
  const key = env[keyVariable]?.trim() || undefined;
  if (!key && !provider.keyIsOptional && !provider.signIn) {
    throw new Failure("KEY_MISSING", `${id} needs a key, and ${keyVariable} is not set`, {
      hint: `Run: export ${keyVariable}=<your key>`,
    });
  }
  if (key && /[^ -~]/.test(key)) {
    throw new Failure("KEY_INVALID", `${keyVariable} holds a line break or a character that no key has`, {
      hint: "Copy the key again.",
    });
  }
  // A variable for each provider, so that a subagent's or a fallback's provider never gets another's headers.
  const headersVariable = `AB_${name.toUpperCase().replace("-", "_")}_HEADERS`;
  return {
    key,
    accessHint:
      provider.signIn && !key
        ? "Check that the account that is signed in may use this model."
        : `Check the key in ${keyVariable}.`,
    headers: readHeaders(headersVariable, env),
    secrets: new Set([...(key ? [key] : []), ...headerSecrets(env[headersVariable])]),
  };
}

function readHeaders(variable: string, env: Environment): Record<string, string> {
  const entries = headerLines(env[variable] ?? "").map((line, index) => {
    const [, name, value] = HEADER.exec(line) ?? [];
    // The line is not shown, because it may hold a token.
    if (!name || !value) {
      throw new Failure("USAGE", `header ${index + 1} of ${variable} is not of the form "Name: value"`, {
        hint: "Put each header on a line of its own, in ASCII.",
      });
    }
    if (RESERVED.test(name.toLowerCase())) throw new Failure("USAGE", `${variable} may not set ${name}`);
    return [name.toLowerCase(), value];
  });
  return Object.fromEntries(entries);
}
