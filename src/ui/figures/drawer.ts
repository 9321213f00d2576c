import type { FigureContent } from "../../report/content.js";
import type { Frame } from "../../report/figures/style.js";
import type { Drawing } from "../api.js";
import type { Request } from "../reading.js";
import type { View } from "../view/view.js";

export interface FigureRequest extends Request {
  view: View;
  frame: Frame;
}

export type Drawn = Omit<FigureContent, "caption"> & Pick<Drawing, "outlook">;
export type Drawer = (request: FigureRequest) => Drawn;
