// What the clouds share: their own libraries find and refresh the credentials.
import { isGuarded } from "../../bundle/variables.ts";
import type { Environment } from "../../system/environment.ts";
import { secretMasker } from "../../system/secrets.ts";
import { unlessAborted } from "../../system/waiting.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import { clip } from "../../wire/text.ts";
import type { Endpoint, Post } from "../format.ts";

/** The libraries read their settings from the process, not from `--env-file`. Keys are passed to them instead. */
export function shareSettings(env: Environment, names: RegExp): void {
  for (const [name, value] of Object.entries(env)) {
    if (value && names.test(name) && !isGuarded(name)) process.env[name] ??= value;
  }
}

export interface SignIn<Credentials> {
  /** Called before every request. The library caches them until they expire. */
  credentials(): Promise<Credentials>;
  /** The part of them that a service could quote back. */
  token(credentials: Credentials): string | null | undefined;
  hint: string;
}

/** The clients would report missing credentials as a server that cannot be reached, so they are asked for first. */
export function signedIn<Credentials>(
  { id, secrets }: Endpoint,
  signIn: SignIn<Credentials>,
  connect: (credentials: Credentials) => Post,
): Post {
  function refuse(error: unknown): never {
    const reason = clip(secretMasker([...secrets], "[key]")(describeError(error)), 600);
    throw new Failure("MODEL_ERROR", `${id} has no credentials that work: ${reason}`, { hint: signIn.hint });
  }
  return async (body, signal, options) => {
    const credentials = await unlessAborted(Promise.try(signIn.credentials).catch(refuse), signal);
    const token = signIn.token(credentials);
    if (token) secrets.add(token);
    return connect(credentials)(body, signal, options);
  };
}

/** For a service whose name for the model is not the one that the format was given. */
export const renaming =
  (model: string, post: Post): Post =>
  (body, signal, options) =>
    post({ ...body, model }, signal, options);
