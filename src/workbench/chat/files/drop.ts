import { type DragEvent, type HTMLAttributes, useState } from "react";

/** The props of an element that takes dropped files. It has `data-dropping` while some are held over it. */
export function useDrop(onFiles?: (files: File[]) => void): HTMLAttributes<HTMLElement> {
  const [isOver, setOver] = useState(false);
  if (!onFiles) return {};
  const takes = (event: DragEvent): boolean => {
    const hasFiles = event.dataTransfer.types.includes("Files");
    // Otherwise the browser would leave the chat to open the file.
    if (hasFiles) event.preventDefault();
    return hasFiles;
  };
  return {
    ...(isOver && { "data-dropping": "Drop files to attach them" }),
    onDragOver: (event) => setOver(takes(event)),
    onDragLeave: ({ currentTarget, relatedTarget }) =>
      setOver(currentTarget.contains(relatedTarget as Node | null)),
    onDrop(event) {
      setOver(false);
      if (takes(event)) onFiles([...event.dataTransfer.files]);
    },
  };
}
