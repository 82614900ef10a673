// Scales down images that a provider would refuse. The stored image stays as it is.
import { type ImagePart, MAX_IMAGE_BASE64, type Message, type TextPart } from "../../wire/content.ts";

/**
 * Claude's limit in a request of more than 20 images. It holds for every image from the start, because one that
 * changed when the 21st arrived would change the prefix.
 */
const MAX_SIDE = 2000;
/** Decoding takes four bytes for each. */
const MAX_PIXELS = 100_000_000;

const TOO_LARGE: TextPart = { type: "text", text: "[An image was left out here, because it is too large.]" };

const fitted = new WeakMap<ImagePart, ImagePart | TextPart>();

async function fit(part: ImagePart): Promise<ImagePart | TextPart> {
  const image = new Bun.Image(Buffer.from(part.data, "base64"), { maxPixels: MAX_PIXELS });
  const { width, height, format } = await image.metadata();
  if (Math.max(width, height) <= MAX_SIDE) return part;
  image.resize(MAX_SIDE, MAX_SIDE, { fit: "inside" });
  const lossless = format !== "jpeg" && (await image.png().toBase64());
  if (lossless && lossless.length <= MAX_IMAGE_BASE64)
    return { ...part, mimeType: "image/png", data: lossless };
  return { ...part, mimeType: "image/jpeg", data: await image.jpeg().toBase64() };
}

/** Fits the images one at a time, to bound the memory that it takes. Gives what to send for each. */
export async function fitImages(messages: Message[]): Promise<(part: ImagePart) => ImagePart | TextPart> {
  for (const { content } of messages) {
    for (const part of content) {
      if (part.type !== "image" || fitted.has(part)) continue;
      // The provider may be able to read an image that Bun cannot.
      const otherwise = ({ code }: { code?: string }): ImagePart | TextPart =>
        code === "ERR_IMAGE_TOO_MANY_PIXELS" ? TOO_LARGE : part;
      fitted.set(part, await fit(part).catch(otherwise));
    }
  }
  return (part) => fitted.get(part) ?? part;
}
