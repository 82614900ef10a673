import { type AutocompleteProvider, CombinedAutocompleteProvider } from "@earendil-works/pi-tui";
import { printable } from "../../wire/text.ts";
import type { Command } from "./commands/command.ts";

/** Completes commands, and paths from `folder`. */
export function completion(commands: Command[], folder: string): AutocompleteProvider {
  const provider = new CombinedAutocompleteProvider(commands, folder);
  const suggest = provider.getSuggestions.bind(provider);
  // The agent can name a file, and a name can hold an escape sequence.
  provider.getSuggestions = async (...query) => {
    const found = await suggest(...query);
    const items = found?.items.filter(({ value }) => printable(value) === value && !/[\n\t]/.test(value));
    return found && items?.length ? { ...found, items } : null;
  };
  return provider;
}
