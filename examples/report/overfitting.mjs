// A figure of one's own: each configuration's validation loss against its training loss.

/** @type {import("sweep").FigureMaker} */
export default function overfitting({ select, summarize }) {
  const values = select("default").ranking.map((choice) => ({
    train: summarize(choice, "train_loss")?.mean,
    validation: choice.score,
    activation: choice.configuration.params.activation,
  }));
  return {
    caption: "Validation loss against training loss",
    chart: {
      data: { values },
      mark: "point",
      encoding: {
        x: { field: "train", type: "quantitative" },
        y: { field: "validation", type: "quantitative" },
        shape: { field: "activation", type: "nominal" },
      },
    },
  };
}
