// The fields of an object, and of the objects and lists inside it.
import { type ReactNode, useId, useState } from "react";
import type { JsonSchema } from "../../wire/content.ts";
import { isRecord } from "../../wire/json.ts";
import { Button } from "../ui/controls/button.tsx";
import { newId } from "../ui/ids.ts";
import { type ControlProps, controlFor, JsonControl } from "./controls.tsx";
import { plain, type Scope } from "./schema.ts";

interface GroupProps extends ControlProps {
  scope: Scope;
}

interface FieldProps extends GroupProps {
  name: string;
  isRequired?: boolean;
  action?: ReactNode;
}

/** An object with nothing filled in is left out, as an empty field is. */
export function FieldList({ schema, scope, value, onChange }: GroupProps): ReactNode {
  const fields = isRecord(value) ? value : {};
  const properties = isRecord(schema.properties) ? schema.properties : {};
  // A field that the schema does not name is sent all the same, so it must be on show.
  const names = Object.keys({ ...properties, ...fields });
  if (names.length === 0) return <p className="muted">It takes no input.</p>;

  function change(name: string, given: unknown): void {
    const next = { ...fields, [name]: given };
    onChange(Object.values(next).some((each) => each !== undefined) ? next : undefined);
  }
  return names.map((name) => {
    const [own, within] = plain(properties[name], scope);
    return (
      <Field
        // A control keeps what was typed, which may mean something else once its schema has changed.
        key={JSON.stringify([name, own])}
        name={name}
        schema={own}
        scope={within}
        isRequired={Array.isArray(schema.required) && schema.required.includes(name)}
        value={Object.hasOwn(fields, name) ? fields[name] : undefined}
        onChange={(given) => change(name, given)}
      />
    );
  });
}

function ItemList({ name, schema, scope, value, onChange }: FieldProps): ReactNode {
  const items: unknown[] = Array.isArray(value) ? value : [];
  const [keys, setKeys] = useState(() => items.map(() => newId("item")));
  const [own, within] = plain(schema.items, scope);
  const empty = own.type === "object" ? {} : undefined;

  function splice(place: number, count: number, ...added: unknown[]): void {
    const next = items.toSpliced(place, count, ...added);
    setKeys(keys.toSpliced(place, count, ...added.map(() => newId("item"))));
    onChange(next.length > 0 ? next : undefined);
  }
  return (
    <>
      {items.map((item, place) => (
        <Field
          key={JSON.stringify([keys[place], own])}
          name={`${name} ${place + 1}`}
          schema={own}
          scope={within}
          value={item}
          onChange={(given = empty) => onChange(items.with(place, given))}
          action={<Button look="quiet" icon="close" label="Remove" onClick={() => splice(place, 1)} />}
        />
      ))}
      <Button icon="plus" onClick={() => splice(items.length, 0, empty)}>
        Add to {name}
      </Button>
    </>
  );
}

function groupFor({ type, properties, items }: JsonSchema, value: unknown): typeof ItemList | undefined {
  const hasFields = type === "object" && Object.keys(properties ?? {}).length > 0;
  if (hasFields && isRecord(value === undefined ? {} : value)) return FieldList;
  return type === "array" && isRecord(items) && (value === undefined || Array.isArray(value))
    ? ItemList
    : undefined;
}

function Field(props: FieldProps): ReactNode {
  const { name, isRequired, action, schema, value, onChange } = props;
  const id = useId();
  const [initial] = useState(() => value);
  const Control = controlFor(schema, initial);
  const Group = Control === JsonControl && groupFor(schema, initial);
  return (
    <div className="field">
      <div className="row">
        {Group ? <strong id={id}>{name}</strong> : <label htmlFor={id}>{name}</label>}
        <span className="grow muted small">{isRequired && "required"}</span>
        {action}
      </div>
      {Group ? (
        <fieldset className="stack nested" aria-labelledby={id}>
          <Group {...props} />
        </fieldset>
      ) : (
        <Control id={id} schema={schema} value={value} onChange={onChange} />
      )}
      {typeof schema.description === "string" && <p className="muted small">{schema.description}</p>}
    </div>
  );
}
