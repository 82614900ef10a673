// After a resize, or a change to a row that has scrolled away, pi-tui wipes the terminal's scrollback and draws
// everything again. The scrollback is the user's, so only the chat's own rows in the window are replaced.
import { ProcessTerminal, type TuiMainScreen, visibleWidth } from "@earendil-works/pi-tui";

const WIPE = "\u001b[2J\u001b[H\u001b[3J";
const END_OF_FRAME = "\u001b[?2026l";

export class ScrollbackTerminal extends ProcessTerminal {
  /** A full redraw, which comes in several writes. */
  #frame = "";

  constructor(private readonly lastFrame: TuiMainScreen["captureRenderState"]) {
    super();
  }

  override write(data: string): void {
    if (this.#frame || data.includes(WIPE)) this.#frame += data;
    else super.write(data);
    if (!this.#frame.endsWith(END_OF_FRAME)) return;
    const [start = "", lines = ""] = this.#frame.split(WIPE);
    this.#frame = "";
    super.write(start + this.#redraw(lines.split("\r\n")));
  }

  #redraw(lines: string[]): string {
    const { columns, rows } = this;
    const { previousLines, previousWidth, hardwareCursorRow } = this.lastFrame();
    // A terminal that has become narrower has wrapped the old rows.
    const above = previousLines
      .slice(Math.max(0, hardwareCursorRow - rows), hardwareCursorRow)
      .reduce((sum, line) => sum + Math.max(1, Math.ceil(visibleWidth(line) / columns)), 0);
    const added = previousWidth === columns ? Math.max(0, lines.length - previousLines.length) : 0;
    const erase = `${above > 0 ? `\u001b[${above}A` : ""}\r\u001b[J`;
    return erase + lines.slice(-(rows + added)).join("\r\n");
  }
}
