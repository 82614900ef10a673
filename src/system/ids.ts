/** An unguessable id such as `ses_3k9f…`, of digits and lowercase letters. */
export function newId(prefix: string, length = 20): string {
  let id = `${prefix}_`;
  for (const byte of crypto.getRandomValues(new Uint8Array(length))) id += (byte % 32).toString(32);
  return id;
}

export const newToken = (): string => newId("ab", 48);

export function sha256(data: string | Uint8Array): string {
  return Bun.CryptoHasher.hash("sha256", data, "hex");
}

/** Compares digests, so that the time taken says nothing about the secret. */
export function isSecret(given: string | null | undefined, secret: string): boolean {
  return typeof given === "string" && sha256(given) === sha256(secret);
}
