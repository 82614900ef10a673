import { type ReactNode, useState } from "react";
import { type FileInfo, nameOf } from "../../../wire/files.ts";
import { printable } from "../../../wire/text.ts";
import { formatBytes } from "../../ui/format.ts";
import { Icon } from "../../ui/icon.tsx";
import { DownloadLink, isPicture, Preview } from "./preview.tsx";

export function FileLabel({ name, detail }: { name: string; detail: string }): ReactNode {
  return (
    <>
      <Icon name="file" />
      <span className="grow">
        <span className="clipped">{printable(name)}</span>
        <span className="muted small">{detail}</span>
      </span>
    </>
  );
}

/** A file of the session's, which the user attached or the agent sent. */
export function FileCard({ file, url }: { file: FileInfo; url: string }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const [isBroken, setBroken] = useState(false);
  const name = printable(nameOf(file));
  return (
    <div className="file">
      <button type="button" aria-label={`Preview ${name}`} onClick={() => setOpen(true)}>
        {isPicture(file) && !isBroken && (
          <img src={url} alt="" loading="lazy" onError={() => setBroken(true)} />
        )}
        <span className="row">
          <FileLabel name={name} detail={formatBytes(file.size)} />
        </span>
      </button>
      <DownloadLink name={name} url={url} />
      {isOpen && <Preview file={file} url={url} onClose={() => setOpen(false)} />}
    </div>
  );
}
