// Who is calling: the operator, the holder of a user's token, a gateway's end user, or the subject of a JWT.

import { HttpError } from "../../http/error.ts";
import { bearerToken, isSecret } from "../../http/guards.ts";
import { ANONYMOUS, OPERATOR, type TokenStore } from "../../store/types.ts";
import type { JwtOptions } from "./jwt.ts";

const CHECK_MS = 1000;

/** Ours, and the one that Open WebUI sends when it forwards its users. */
const END_USER_HEADERS = ["x-ab-user", "x-openwebui-user-id"];

export interface Caller {
  /** `ANONYMOUS` for a gateway that names nobody. */
  user: string;
  /** Calls `listener` if the credential is revoked or expires before `until` aborts. */
  onLapse?(until: AbortSignal, listener: () => void): void;
}

export interface CallerOptions {
  /** Without one, everybody is the operator. */
  operatorToken?: string;
  tokens: TokenStore;
  jwt?: JwtOptions;
}

interface Watch {
  tokenId?: string;
  expiresAt?: number;
  listener(): void;
}

export class Callers {
  readonly #watches = new Set<Watch>();
  #timer?: Timer;
  #verifyJwt?: Promise<(token: string) => Promise<{ user: string; expiresAt: number } | undefined>>;

  constructor(private readonly options: CallerOptions) {}

  /** Whether everybody is the operator, with no token. */
  get isOpen(): boolean {
    return this.options.operatorToken === undefined;
  }

  /** Admits any valid token, a gateway's that names no end user included. */
  readonly requireCaller = async (request: Request): Promise<Caller> => {
    const caller = await this.identify(bearerToken(request), request.headers);
    if (caller) return caller;
    throw new HttpError(401, "AUTH_REQUIRED", "Send a valid token as `Authorization: Bearer <token>`.");
  };

  readonly requireUser = async (request: Request): Promise<Caller> => {
    const caller = await this.requireCaller(request);
    if (caller.user !== ANONYMOUS) return caller;
    throw new HttpError(400, "USER_REQUIRED", `A gateway must name the end user in ${END_USER_HEADERS[0]}.`);
  };

  async identify(secret: string | undefined, headers: Headers): Promise<Caller | undefined> {
    const { operatorToken, tokens, jwt } = this.options;
    if (operatorToken === undefined || isSecret(secret, operatorToken)) return { user: OPERATOR };
    if (!secret) return undefined;
    if (jwt && secret.includes(".")) {
      this.#verifyJwt ??= import("./jwt.ts").then(({ jwtVerifier }) => jwtVerifier(jwt));
      const subject = await (await this.#verifyJwt)(secret);
      return subject && this.#watched(subject.user, { expiresAt: subject.expiresAt });
    }
    const token = await tokens.verify(secret);
    if (!token) return undefined;
    return this.#watched(token.gateway ? gatewayUser(token.user, headers) : token.user, {
      tokenId: token.id,
    });
  }

  #watched(user: string, credential: Omit<Watch, "listener">): Caller {
    return {
      user,
      onLapse: (until, listener) => {
        if (until.aborted) return;
        const watch = { ...credential, listener };
        this.#watches.add(watch);
        until.addEventListener("abort", () => this.#watches.delete(watch));
        this.#timer ??= setTimeout(() => this.#check(), CHECK_MS).unref();
      },
    };
  }

  /** Asks the store, because a token is revoked by another process. */
  async #check(): Promise<void> {
    const ids = new Set([...this.#watches].flatMap(({ tokenId }) => tokenId ?? []));
    // While the store is down, nothing can be revoked either.
    const revoked = new Set(await this.options.tokens.revoked([...ids]).catch(() => []));
    for (const watch of this.#watches) {
      const hasExpired = watch.expiresAt !== undefined && watch.expiresAt <= Date.now();
      if (!hasExpired && !revoked.has(watch.tokenId ?? "")) continue;
      this.#watches.delete(watch);
      watch.listener();
    }
    this.#timer = this.#watches.size > 0 ? setTimeout(() => this.#check(), CHECK_MS).unref() : undefined;
  }
}

/** A gateway's users have its name in theirs, so that it cannot speak for anybody else's. */
export function gatewayUser(gateway: string, headers: Headers): string {
  const endUser = END_USER_HEADERS.map((name) => headers.get(name)?.trim()).find(Boolean);
  return endUser ? `gateway:${gateway}:${endUser}` : ANONYMOUS;
}
