import { rm } from "node:fs/promises";
import { spawnChild } from "../system/children.ts";
import { trustedPath } from "./programs.ts";

/** Deletes a folder that commands have worked in. */
export async function removeFolder(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true });
  await remove().catch(async () => {
    // Some tools, such as Go, leave folders that their owner may not write to.
    await spawnChild(["chmod", "-R", "u+rwX", path], { env: { PATH: trustedPath() }, stderr: "ignore" })
      .exited;
    await remove();
  });
}
