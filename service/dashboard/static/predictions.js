// Predictions as the columns of a table.

export const LEVELS = [80, 95];

/** The header, then a row for each prediction. */
export function predictionRows(predictions) {
  const classes = Object.keys(predictions[0]?.probabilities ?? {});
  const levels = Object.keys(predictions[0]?.intervals ?? {});
  const header = [
    "prediction",
    ...classes.map((name) => `probability_${name}`),
    ...levels.flatMap((level) => [`lower_${level}`, `upper_${level}`]),
  ];
  const cells = ({ y, probabilities, intervals }) => [
    y,
    ...classes.map((name) => probabilities?.[name]),
    ...levels.flatMap((level) => intervals[level]),
  ];
  return [header, ...predictions.map(cells)];
}
