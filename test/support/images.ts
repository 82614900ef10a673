import { randomBytes } from "node:crypto";
import { crc32, deflateSync } from "node:zlib";

export const IMAGE = { type: "image", mimeType: "image/png", data: "iVBORw0KGgo=" };

/** A black image, or with `isNoisy` one that cannot be compressed. */
export function png(width, height, isNoisy = false) {
  function chunk(type, data) {
    const bytes = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
    bytes.writeUInt32BE(data.length);
    bytes.writeUInt32BE(crc32(bytes.subarray(4, -4)), bytes.length - 4);
    return bytes;
  }
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0]);
  header.writeUInt32BE(width);
  header.writeUInt32BE(height, 4);
  const row = () =>
    Buffer.concat([Buffer.alloc(1), (isNoisy ? randomBytes : Buffer.alloc)(Math.ceil(width / 8))]);
  const rows = deflateSync(Buffer.concat(Array.from({ length: height }, row)));
  const chunks = [chunk("IHDR", header), chunk("IDAT", rows), chunk("IEND", Buffer.alloc(0))];
  return { ...IMAGE, data: Buffer.concat([Buffer.from(IMAGE.data, "base64"), ...chunks]).toString("base64") };
}
