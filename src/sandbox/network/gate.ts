// Decides where a conversation's commands may connect.
import { checkedAddresses, isPublicAddress, type LookUp, literalAddress } from "../../system/addresses.ts";
import { type Endpoint, formatHost, isListed } from "../../system/host-list.ts";
import type { Audience, HostRules } from "./types.ts";

/** For one command, so that it cannot bury the user in questions. */
const MAX_QUESTIONS = 8;

export class Refusal extends Error {
  constructor(endpoint: Endpoint, reason: string) {
    const name = formatHost(endpoint);
    super(`The sandbox refused ${name}: ${reason}. The operator can permit it with --allow-net ${name}.`);
  }
}

export class Gate {
  readonly #rules: HostRules;
  readonly #audience: Audience;
  readonly #lookUp: LookUp | undefined;
  readonly #approved = new Set<string>();
  /** Connections that come together, and a program's retries, share one question. */
  readonly #answers = new Map<string, Promise<boolean | undefined>>();

  constructor(rules: HostRules, audience: Audience, lookUp?: LookUp) {
    this.#rules = rules;
    this.#audience = audience;
    this.#lookUp = lookUp;
  }

  /** Gives the addresses to connect to, or throws a `Refusal`. */
  async admit(endpoint: Endpoint): Promise<string[]> {
    const { listed, allowed } = this.#rules;
    const literal = literalAddress(endpoint.host);
    const isPrivate = literal !== undefined && !isPublicAddress(literal);
    // The name is looked up only afterwards, since a DNS query can carry data out too.
    if (!isPrivate && listed !== true && !isListed([...listed, ...allowed], endpoint)) {
      await this.#requireApproval(endpoint);
    }
    const addresses = await checkedAddresses(endpoint, allowed, this.#lookUp);
    if (!addresses) throw new Refusal(endpoint, "it is not a public address");
    return addresses;
  }

  /** A yes holds for the conversation's later commands, and a no only for the command that got it. */
  forgetRefusals(): void {
    this.#answers.clear();
  }

  async #requireApproval(endpoint: Endpoint): Promise<void> {
    const name = formatHost(endpoint);
    if (this.#approved.has(name)) return;
    if (!this.#answers.has(name) && this.#answers.size < MAX_QUESTIONS) {
      const question = `A command wants to connect to ${name}, which is not on the list of hosts. Allow it in this session?`;
      this.#answers.set(name, this.#audience.confirm(question));
    }
    const answer = await this.#answers.get(name);
    if (answer === false) throw new Refusal(endpoint, "the user did not approve it");
    if (!answer) {
      this.#audience.onUnasked();
      throw new Refusal(endpoint, "it is not on the list of hosts");
    }
    this.#approved.add(name);
  }
}
