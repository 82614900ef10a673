// A form made from an input schema. It checks only that JSON is JSON: trying bad input is part of the job.

import { type KeyboardEvent, type ReactNode, useId, useRef, useState } from "react";
import type { JsonSchema } from "../../wire/content.ts";
import { isRecord } from "../../wire/json.ts";
import { Button } from "../ui/controls/button.tsx";
import { Tabs } from "../ui/controls/tabs.tsx";
import { type ControlProps, JsonControl } from "./controls.tsx";
import { FieldList } from "./fields.tsx";

const MODES = ["Form", "JSON"] as const;

interface InputFormProps {
  /** Without one, the input is written as JSON. */
  schema?: JsonSchema;
  /** Change the form's `key` to start it again from another input. */
  initial?: unknown;
  isBusy: boolean;
  onRun(input: unknown): void;
  /** Given while there is something to cancel. */
  onCancel?(): void;
}

export function InputForm({ schema, initial = {}, isBusy, onRun, onCancel }: InputFormProps): ReactNode {
  const form = useRef<HTMLFormElement>(null);
  const [input, setInput] = useState(initial);
  const [chosen, setChosen] = useState<(typeof MODES)[number]>("Form");
  const fitsForm = schema !== undefined && isRecord(input);
  const isForm = fitsForm && chosen === "Form";

  function runOnShortcut(event: KeyboardEvent): void {
    if (event.key === "Enter" && (event.metaKey || event.ctrlKey) && !event.repeat)
      form.current?.requestSubmit();
  }

  return (
    <form
      ref={form}
      className="stack input-form"
      onKeyDown={runOnShortcut}
      onSubmit={(event) => {
        event.preventDefault();
        if (!isBusy) onRun(input);
      }}
    >
      {isForm ? (
        <FieldList
          schema={schema}
          scope={{ root: schema, entered: ["#"] }}
          value={input}
          onChange={(value = {}) => setInput(value)}
        />
      ) : (
        <JsonInput
          value={input}
          onChange={(value = {}) => {
            setChosen("JSON");
            setInput(value);
          }}
        />
      )}
      <div className="row">
        <Button look="primary" type="submit" icon="play" title="Ctrl+Enter" disabled={isBusy}>
          Run
        </Button>
        {onCancel && <Button onClick={onCancel}>Cancel</Button>}
        <span className="grow" />
        {fitsForm && (
          <Tabs
            label="Input mode"
            names={MODES}
            current={chosen}
            onChange={(mode) => form.current?.reportValidity() && setChosen(mode)}
          />
        )}
      </div>
    </form>
  );
}

function JsonInput({ value, onChange }: Pick<ControlProps, "value" | "onChange">): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>Input as JSON</label>
      <JsonControl id={id} schema={{}} value={value} onChange={onChange} />
    </div>
  );
}
