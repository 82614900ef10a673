import type { ReactNode } from "react";
import { Button } from "../../ui/controls/button.tsx";
import { useChat } from "../context.ts";
import { Question } from "../question.tsx";
import { isRunning, type Transcript } from "../transcript.ts";
import { useScrolling } from "./scrolling.ts";
import { TurnView } from "./turn.tsx";

/** Earlier turns are fetched when the reader is this many pixels from the top. */
const LOOKAHEAD = 600;

interface ConversationProps {
  sessionId: string;
  transcript: Transcript;
  /** Nothing can be said in it, as in a trigger's run. */
  isReadOnly?: boolean;
  /** Absent once the first turn is there. */
  loadEarlier?(): void;
}

export function Conversation({
  sessionId,
  transcript,
  isReadOnly,
  loadEarlier,
}: ConversationProps): ReactNode {
  const { turns, draft, question } = transcript;
  const { socket } = useChat().link;
  const last = turns.at(-1);
  const { scroller, isAtEnd, toEnd } = useScrolling(
    turns[0]?.sequence,
    `${last?.sequence} ${last?.steers.length} ${question?.requestId}`,
  );
  const live = { draft, isLast: true, asking: question && { callId: question.approval?.callId } };
  const canRewind = !isReadOnly && !isRunning(transcript);
  return (
    <div className="pane reading">
      <div
        ref={scroller}
        className="conversation"
        onScroll={({ currentTarget }) => currentTarget.scrollTop < LOOKAHEAD && loadEarlier?.()}
      >
        <div className="chat-column">
          {loadEarlier && (
            <div className="earlier">
              <Button onClick={loadEarlier}>Show earlier turns</Button>
            </div>
          )}
          <div role="log" aria-label="Conversation">
            {turns.map((turn) => (
              <TurnView
                key={turn.sequence}
                sessionId={sessionId}
                turn={turn}
                canRewind={canRewind}
                {...(turn === last && live)}
              />
            ))}
            {question && <Question key={question.requestId} question={question} socket={socket} />}
          </div>
        </div>
      </div>
      {!isAtEnd && <Button icon="down" label="Go to the end" onClick={toEnd} />}
    </div>
  );
}
