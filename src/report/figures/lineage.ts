// A population's family tree: each member's score in each generation, joined to the one that it carried on from.

import { ancestryOf, isPopulation, parentsIn } from "../../scoring/lineage.js";
import { choiceOf, meanOf } from "../../scoring/selection.js";
import type { Configuration } from "../../scoring/study.js";
import type { FigureSpec } from "../../spec/report.js";
import { fixedVariant } from "../../spec/report.js";
import type { FigureContent } from "../content.js";
import type { ReportContext } from "../context.js";
import { axesOf, type Dot, dataOf, dotMark } from "./dots.js";
import { isDrawable } from "./points.js";
import { FAINT, inHouseStyle, type Layer, ORANGE, tooltips } from "./style.js";
import { choiceTip, nothingToDraw, subjectsOf } from "./subjects.js";

export function lineageFigure(context: ReportContext, figure: FigureSpec): FigureContent {
  const [subject] = subjectsOf(context, figure, isPopulation);
  if (!subject) return nothingToDraw("Ancestry", "No member of a population has a score.");
  const { experiment, candidates, ranking, series } = subject;
  const metric = figure.y ?? experiment.metric?.name ?? "";
  const dots = new Map<Configuration | undefined, Dot>();
  for (const configuration of candidates) {
    const choice = choiceOf(experiment, configuration, fixedVariant(figure));
    const y = choice && meanOf(choice, metric);
    if (!choice || !isDrawable(y)) continue;
    const tip = (): string => choiceTip(subject, choice, [metric]);
    dots.set(configuration, { x: configuration.lineage?.generation ?? 0, y, series, tip });
  }

  const yTitle = figure.y_label ?? context.label(metric);
  const caption = `The ancestry of ${context.study.size > 1 ? experiment.name : "the population"}, by ${yTitle}`;
  if (dots.size === 0) return nothingToDraw(caption, `No member has a finite ${metric}.`);
  const axes = axesOf([...dots.values()], figure.x_label ?? "generation", yTitle, Infinity);
  const parentOf = parentsIn(experiment);
  const layersOf = (members: Configuration[], color: string, strokeWidth: number): Layer[] => {
    const drawn = members.flatMap((member) => dots.get(member) ?? []);
    const links = members.flatMap((member) => {
      const [child, parent] = [dots.get(member), dots.get(parentOf(member))];
      return child && parent ? { x: child.x, y: child.y, x2: parent.x, y2: parent.y } : [];
    });
    return [
      {
        mark: { type: "rule", color, strokeWidth },
        encoding: { ...axes, x2: { field: "x2" }, y2: { field: "y2" } },
        data: { values: links },
      },
      {
        mark: { ...dotMark(dots.size), color, opacity: 1 },
        encoding: { ...axes, ...tooltips(context) },
        data: dataOf(drawn, context.screenWidth),
      },
    ];
  };
  const layer = [
    ...layersOf(candidates, FAINT, 1),
    ...layersOf(ancestryOf(ranking[0].configuration, parentOf), ORANGE, 2.5),
  ];
  return {
    caption,
    chart: inHouseStyle(context, { layer }),
    notes: [
      "Each dot is a member, joined to the one whose checkpoint it carried on from. The thick line leads to the best.",
    ],
  };
}
