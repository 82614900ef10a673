import type { ReactNode } from "react";

interface SelectProps<Value extends string> {
  label: string;
  /** Each is a value, or a value and what to call it. */
  options: readonly (Value | readonly [Value, string])[];
  value: Value;
  onChange: (value: NoInfer<Value>) => void;
}

export function Select<Value extends string>(props: SelectProps<Value>): ReactNode {
  const { label, options, value, onChange } = props;
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.target.value as Value)}>
      {pairs.map(([value, name]) => (
        <option key={value} value={value}>
          {name}
        </option>
      ))}
    </select>
  );
}

export function LabelledSelect<Value extends string>(props: SelectProps<Value>): ReactNode {
  return (
    <div className="field grow">
      <span aria-hidden="true">{props.label}</span>
      <Select {...props} />
    </div>
  );
}
