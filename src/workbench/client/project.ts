// What every page needs to know: whether the server is there, and how the folder's build stands.
import { createContext, use, useEffect, useState } from "react";
import type { ProjectStatus, StatusReply } from "../../wire/dev/project.ts";
import type { LinkState } from "../chat/socket.ts";
import { paced } from "../ui/pacing.ts";
import { ApiError, get } from "./api.ts";
import { follow } from "./follow.ts";
import { type Loaded, useResource } from "./hooks.ts";

export interface Project {
  link: LinkState;
  status?: ProjectStatus;
}

export const ProjectContext = createContext<Project>({ link: "connecting" });

export function useLiveProject(): Project {
  const [project, setProject] = useState<Project>({ link: "connecting" });
  useEffect(() => {
    let loading = new AbortController();
    async function load(): Promise<void> {
      loading.abort();
      loading = new AbortController();
      const { signal } = loading;
      try {
        const { status } = await get<StatusReply>("/api/project/status", signal);
        setProject({ link: "online", status });
      } catch (error) {
        const link = error instanceof ApiError && error.status === 403 ? "locked" : "away";
        if (!signal.aborted) setProject(({ status }) => ({ link, status }));
      }
    }
    void load();
    const { request } = paced(load);
    return follow("/api/project/events", {
      isEndless: true,
      onOpen: request,
      onMessage: request,
      onError: request,
    });
  }, []);
  return project;
}

export const useEpochId = (): string | undefined => use(ProjectContext).status?.artifact.activeEpoch?.id;

/** Something of the active epoch's, which is loaded again after each good build. */
export function useBuilt<T>(path: string): Loaded<T> {
  const epochId = useEpochId();
  return useResource<T>(epochId && path, epochId);
}
