// A table of one's own: the test loss of the best configuration at each value of one parameter.

/** @type {import("sweep").TableMaker} */
export default function bestByValue({ select, summarize }, { options: { parameter, values } }) {
  const rows = values.map((value) => {
    const { ranking } = select("default", { where: { [parameter]: value } });
    const loss = ranking[0] && summarize(ranking[0], "test_loss");
    const score = loss ? { text: loss.mean.toFixed(3), data: [loss.mean] } : { text: "not run", absent: true };
    return { cells: [{ text: `${value}` }, { text: `${ranking.length}` }, score] };
  });
  return {
    caption: `The best configuration at each value of ${parameter}`,
    columns: [{ label: parameter }, { label: "Tried", align: "right" }, { label: "Test loss", align: "right" }],
    rows,
  };
}
