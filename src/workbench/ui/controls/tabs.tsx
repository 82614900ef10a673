import { type ReactNode, useId } from "react";

interface TabsProps<Name extends string> {
  label: string;
  names: readonly Name[];
  current: Name;
  onChange: (name: NoInfer<Name>) => void;
}

/** A choice of view. Radio buttons give it its keyboard handling. */
export function Tabs<Name extends string>({ label, names, current, onChange }: TabsProps<Name>): ReactNode {
  const group = useId();
  return (
    <div className="tabs" role="radiogroup" aria-label={label}>
      {names.map((name) => (
        <label key={name}>
          <input type="radio" name={group} checked={name === current} onChange={() => onChange(name)} />
          {name}
        </label>
      ))}
    </div>
  );
}
