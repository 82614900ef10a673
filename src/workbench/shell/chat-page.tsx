import type { ReactNode } from "react";
import { callsHref, traceHref } from "../../wire/dev/addresses.ts";
import type { BundleView } from "../../wire/dev/project.ts";
import { Chat } from "../chat/chat.tsx";
import { useChatLink } from "../chat/hooks.ts";
import { useBuilt } from "../client/project.ts";
import { useSaveAsEval } from "../evals/saving.tsx";
import { useParameter } from "../ui/address.tsx";
import { useIsNarrow } from "../ui/screen.ts";
import { Badge, Notice } from "../ui/status.tsx";

export function ChatPage(): ReactNode {
  const link = useChatLink("/api/chat");
  const model = useBuilt<{ bundle: BundleView }>("/api/project/bundle").data?.bundle.model;
  const saving = useSaveAsEval(useParameter("session"));
  const isNarrow = useIsNarrow();
  return (
    <Chat
      link={link}
      actions={
        <>
          {model?.id && !isNarrow && <Badge>{model.id}</Badge>}
          {saving.button}
        </>
      }
      notice={
        <>
          <Notice tone="warn">{model?.problem}</Notice>
          {saving.notice}
        </>
      }
      traceHref={traceHref}
      callsHref={callsHref}
    />
  );
}
