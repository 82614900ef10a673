import {
  type AutocompleteItem,
  type AutocompleteProvider,
  CombinedAutocompleteProvider,
} from "@earendil-works/pi-tui";
import { printable } from "../../wire/text.ts";
import type { Command } from "./commands/command.ts";
import type { Mentions } from "./mentions.ts";

const OPEN_MENTION = /(?<=^|[\s(])@(?:"([^"]*)|([^\s"]*))$/;

/** The agent can name a file, and a name can hold an escape sequence. */
const isSafe = ({ value }: AutocompleteItem): boolean => printable(value) === value && !/[\n\t]/.test(value);

/** What the list takes of a row for its margins. */
const MARGIN = 10;

/** A long path loses its start, since its end says most. */
function itemOf(path: string): AutocompleteItem {
  const room = Math.max(MARGIN, process.stdout.columns - MARGIN);
  return {
    value: /\s/.test(path) ? `@"${path}"` : `@${path}`,
    label: path.length > room ? `…${path.slice(-room)}` : path,
  };
}

/** Completes commands, `@` with any file, and other paths from `folder`. */
export function completion(commands: Command[], folder: string, mentions: Mentions): AutocompleteProvider {
  const provider = new CombinedAutocompleteProvider(commands, folder);
  const suggest = provider.getSuggestions.bind(provider);
  provider.getSuggestions = async (lines, line, column, options) => {
    const [prefix, quoted, bare = ""] = OPEN_MENTION.exec(lines[line]?.slice(0, column) ?? "") ?? [];
    const found = prefix
      ? { prefix, items: (await mentions.suggest(quoted ?? bare)).map(itemOf) }
      : await suggest(lines, line, column, options);
    const items = found?.items.filter(isSafe);
    return found && items?.length ? { ...found, items } : null;
  };
  return provider;
}
