import type { ReactNode } from "react";

/** An image or a sound that came in a result, as base64. */
export function Media({ mimeType, data }: { mimeType: string; data: string }): ReactNode {
  const src = `data:${mimeType};base64,${data}`;
  // biome-ignore lint/a11y/useMediaCaption: a tool's result comes without captions
  if (mimeType.startsWith("audio/")) return <audio controls src={src} />;
  return <img className="media" src={src} alt={`A result of type ${mimeType}`} />;
}
