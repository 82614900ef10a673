// A file is somebody else's content. It is shown as a picture or as text, and never as a page.
import { type ReactNode, useEffect, useState } from "react";
import { describeError } from "../../../wire/failure.ts";
import { type FileInfo, nameOf } from "../../../wire/files.ts";
import { printable } from "../../../wire/text.ts";
import { Code } from "../../ui/content/code.tsx";
import { Markdown } from "../../ui/content/markdown.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Dialog } from "../../ui/overlay/dialog.tsx";
import { reachableIfScrolling } from "../../ui/screen.ts";
import { Empty, Notice } from "../../ui/status.tsx";
import { useChat } from "../context.ts";

const MAX_PICTURE_BYTES = 20_000_000;
const MAX_TEXT_BYTES = 1_000_000;

const NO_PREVIEW = (
  <Empty icon="file" title="No preview">
    <p>Download this file to open it.</p>
  </Empty>
);

interface FileProps {
  file: FileInfo;
  url: string;
}

export const isPicture = ({ mimeType, size }: FileInfo): boolean =>
  /^image\/(png|jpeg|gif|webp|avif)$/.test(mimeType) && size <= MAX_PICTURE_BYTES;

export function DownloadLink({ name, url }: { name: string; url: string }): ReactNode {
  return (
    <a className="button quiet square" href={url} download aria-label={`Download ${name}`} title="Download">
      <Icon name="download" />
    </a>
  );
}

export function Preview({ file, url, onClose }: FileProps & { onClose(): void }): ReactNode {
  const name = printable(nameOf(file));
  const mayBeText = file.size <= MAX_TEXT_BYTES && file.mimeType !== "application/pdf";
  const other = mayBeText ? <Text file={file} url={url} /> : NO_PREVIEW;
  return (
    <Dialog
      label={name}
      className="preview"
      actions={<DownloadLink name={name} url={url} />}
      onClose={onClose}
    >
      <div className="scroll" ref={reachableIfScrolling}>
        {isPicture(file) ? <img src={url} alt={name} /> : other}
      </div>
    </Dialog>
  );
}

async function fetchText(url: string, init: RequestInit): Promise<string> {
  const response = await fetch(url, init);
  if (response.ok) return response.text();
  throw new Error(
    response.status === 404 ? "The file is no longer there." : `The server answered ${response.status}.`,
  );
}

function Text({ file, url }: FileProps): ReactNode {
  const headers = useChat().fileHeaders;
  const [{ text, error }, setLoaded] = useState<{ text?: string; error?: string }>({});
  useEffect(() => {
    fetchText(url, { headers }).then(
      (text) => setLoaded({ text }),
      (thrown) => setLoaded({ error: describeError(thrown) }),
    );
  }, [url, headers]);

  if (text === undefined) return <Notice>{error}</Notice>;
  if (text.includes("\0")) return NO_PREVIEW;
  const extension = /\.(\w+)$/.exec(file.path)?.[1]?.toLowerCase() ?? "";
  // As an image, an SVG runs no script and loads nothing.
  if (extension === "svg")
    return <img src={`data:image/svg+xml,${encodeURIComponent(text)}`} alt={nameOf(file)} />;
  return extension === "md" ? <Markdown text={text} /> : <Code text={text} language={extension} />;
}
