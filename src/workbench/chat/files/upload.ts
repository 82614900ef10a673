import { Failure } from "../../../wire/failure.ts";
import { downloadPath } from "../../../wire/files.ts";
import { newId } from "../../ui/ids.ts";

/** Gives the path to attach. It uses `XMLHttpRequest`, because `fetch` tells nothing of an upload's progress. */
export function upload(
  sessionId: string,
  file: File,
  headers: Record<string, string> | undefined,
  onProgress: (share: number, cancel: () => void) => void,
): Promise<string> {
  // Every pasted picture is called image.png, and a later one must not replace an earlier.
  const path = `uploads/${newId("").slice(-6)}/${file.name}`;
  const { promise, resolve, reject } = Promise.withResolvers<string>();
  const refuse = (reason: string): void => reject(new Error(`${file.name} was not uploaded. ${reason}`));
  const request = new XMLHttpRequest();
  const cancel = (): void => request.abort();
  request.open("PUT", downloadPath(sessionId, { path }));
  for (const [name, value] of Object.entries(headers ?? {})) request.setRequestHeader(name, value);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / (total || 1), cancel);
  request.onabort = () => reject(new Failure("CANCELLED", "The upload was cancelled."));
  request.onerror = () => refuse("It is a folder or cannot be read, or the connection was lost.");
  request.onload = () => {
    const { status, response } = request;
    if (status === 201) resolve(response.path);
    else refuse(response?.error?.message ?? `The server answered ${status}.`);
  };
  request.send(file);
  onProgress(0, cancel);
  return promise;
}
