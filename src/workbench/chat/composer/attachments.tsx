import { type ReactNode, useRef } from "react";
import { Button } from "../../ui/controls/button.tsx";
import { formatBytes } from "../../ui/format.ts";
import { focusHome } from "../../ui/screen.ts";
import { FileLabel } from "../files/file-card.tsx";
import { changeDraft, type Draft } from "./drafts.ts";
import { attach } from "./sending.ts";

export function AttachButton({ draftKey }: { draftKey: string }): ReactNode {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button look="quiet" icon="attach" label="Attach files" onClick={() => picker.current?.click()} />
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          attach(draftKey, [...(target.files ?? [])]);
          // So that the same file can be chosen again.
          target.value = "";
        }}
      />
    </>
  );
}

interface AttachmentsProps {
  draftKey: string;
  draft: Draft;
}

export function Attachments({ draftKey, draft: { files, upload } }: AttachmentsProps): ReactNode {
  if (files.length === 0) return null;
  function remove(file: File): void {
    if (upload?.file === file) upload.cancel();
    changeDraft(draftKey, { files: files.filter((other) => other !== file), error: undefined });
    focusHome();
  }
  return (
    <ul className="files" aria-label="Attached files">
      {files.map((file, place) => (
        <li key={place} className="file">
          <span className="row">
            <FileLabel
              name={file.name}
              detail={
                upload?.file === file
                  ? `Uploading, ${Math.floor(upload.share * 100)}%`
                  : formatBytes(file.size)
              }
            />
          </span>
          <Button look="quiet" icon="close" label={`Remove ${file.name}`} onClick={() => remove(file)} />
        </li>
      ))}
    </ul>
  );
}
