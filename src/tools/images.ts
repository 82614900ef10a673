import { type ImagePart, MAX_IMAGE_BASE64 } from "../wire/content.ts";

export const MAX_IMAGE_BYTES = (MAX_IMAGE_BASE64 / 4) * 3;

/** The formats that every provider takes, by how their first bytes read in hexadecimal. */
const SIGNATURES: [mimeType: string, start: RegExp][] = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
];

export const IMAGE_TYPES = SIGNATURES.map(([mimeType]) => mimeType);

export function imageType(bytes: Buffer): string | undefined {
  const start = bytes.toString("hex", 0, 12);
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
}

/** The image under its true type, or why a provider would refuse it, and with it every later request. */
export function vetImage(image: ImagePart): ImagePart | { problem: string } {
  if (image.data.length > MAX_IMAGE_BASE64) return { problem: `it is larger than ${MAX_IMAGE_BYTES} bytes` };
  const mimeType = imageType(Buffer.from(image.data.slice(0, 16), "base64"));
  return mimeType ? { ...image, mimeType } : { problem: "it is not a PNG, JPEG, GIF or WebP" };
}
