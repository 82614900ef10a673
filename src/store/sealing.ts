// Authenticated encryption under AB_SECRET_KEY. A sealed text is `version.key id.nonce.ciphertext`, with AES-256-GCM.
import { existsSync, readFileSync } from "node:fs";
import { newId } from "../system/ids.ts";
import { createPrivateFile } from "../system/private-files.ts";
import { Failure } from "../wire/failure.ts";

const VERSION = "v1";
const MIN_KEY_LENGTH = 32;
const MAKE_KEY = "Set AB_SECRET_KEY to the output of `openssl rand -base64 32`, the same on every replica.";

/** `place` says where the text belongs, such as its row: it opens nowhere else. Methods reject with `SECRET_KEY`. */
export interface Sealer {
  /** Rejects if there is no key to seal with. Call it before asking anybody for a secret. */
  check(): Promise<void>;
  seal(text: string, place: string[]): Promise<string>;
  unseal(sealed: string, place: string[]): Promise<string>;
}

export interface KeySource {
  /** `AB_SECRET_KEY`: one key, or several with commas between them, of which the first seals. */
  secretKey?: string;
  /** Holds a key that is made when it is first needed, if `secretKey` is not set. */
  file?: string;
}

interface Key {
  id: string;
  cipher: CryptoKey;
}

const bytesOf = (text: string): Uint8Array<ArrayBuffer> => new TextEncoder().encode(text);
const encode = (bytes: ArrayBufferLike): string => Buffer.from(bytes).toString("base64url");
const failure = (message: string, hint: string): Failure => new Failure("SECRET_KEY", message, { hint });

async function deriveKey(secret: string): Promise<Key> {
  if (secret.length < MIN_KEY_LENGTH) {
    throw failure(`the secret key is shorter than ${MIN_KEY_LENGTH} characters`, MAKE_KEY);
  }
  const material = await crypto.subtle.importKey("raw", bytesOf(secret), "HKDF", false, ["deriveBits"]);
  const hkdf = { name: "HKDF", hash: "SHA-256", salt: bytesOf("ab"), info: bytesOf(VERSION) };
  const bits = await crypto.subtle.deriveBits(hkdf, material, (32 + 6) * 8);
  const cipher = await crypto.subtle.importKey("raw", bits.slice(0, 32), "AES-GCM", false, [
    "encrypt",
    "decrypt",
  ]);
  return { id: encode(bits.slice(32)), cipher };
}

export function createSealer({ secretKey, file }: KeySource): Sealer {
  let known: Key[] = [];

  async function keys(): Promise<Key[]> {
    if (known.length > 0) return known;
    const text = secretKey?.trim() || (file && existsSync(file) ? readFileSync(file, "utf8") : undefined);
    known = await Promise.all(text?.split(",").map((secret) => deriveKey(secret.trim())) ?? []);
    return known;
  }

  async function sealingKey(): Promise<Key> {
    if (file && (await keys()).length === 0) createPrivateFile(file, `${newId("key", 52)}\n`);
    const [key] = await keys();
    if (!key) throw failure("a credential cannot be stored, because AB_SECRET_KEY is not set", MAKE_KEY);
    return key;
  }

  const gcm = (iv: Uint8Array<ArrayBuffer>, place: string[]) => ({
    name: "AES-GCM",
    iv,
    additionalData: bytesOf(JSON.stringify(place)),
  });

  return {
    check: async () => void (await sealingKey()),

    async seal(text, place) {
      const { id, cipher } = await sealingKey();
      const nonce = crypto.getRandomValues(new Uint8Array(12));
      const data = await crypto.subtle.encrypt(gcm(nonce, place), cipher, bytesOf(text));
      return [VERSION, id, encode(nonce.buffer), encode(data)].join(".");
    },

    async unseal(sealed, place) {
      const [version, id, nonce = "", data = ""] = sealed.split(".");
      const damaged = (): Failure =>
        failure("a stored credential is damaged, or belongs elsewhere", "Remove it, and give it again.");
      if (version !== VERSION) throw damaged();
      const key = (await keys()).find((candidate) => candidate.id === id);
      if (!key) {
        const cause = known.length > 0 ? "it was encrypted with another key" : "AB_SECRET_KEY is not set";
        const hint = `Set AB_SECRET_KEY to the key that it was stored with${file ? `, or restore ${file}` : ""}.`;
        throw failure(`a stored credential cannot be read: ${cause}`, `${hint} Nothing was changed.`);
      }
      try {
        const parameters = gcm(Buffer.from(nonce, "base64url"), place);
        const text = await crypto.subtle.decrypt(parameters, key.cipher, Buffer.from(data, "base64url"));
        return Buffer.from(text).toString();
      } catch {
        throw damaged();
      }
    },
  };
}
