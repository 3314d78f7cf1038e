// Numbers and times as text. Values arrive unrounded, and are rounded only here.
const MAX_PERCENT_DECIMALS = 6;

const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
const toProbability = (logOdds) => 1 / (1 + Math.exp(-logOdds));
// An export with dates only has every time at midnight.
const formatTime = (time) => time?.replace(" 00:00:00", "");

function formatPeriod(first, last) {
  if (first === last) return formatTime(first);
  const isSameDay = first.slice(0, 10) === last.slice(0, 10);
  return isSameDay ? `${first} to ${last.slice(11)}` : `${formatTime(first)} to ${formatTime(last)}`;
}

function formatProbability(probability) {
  // Rounding to 0% or 100% would claim certainty.
  if (probability > 0.999) return "> 99.9%";
  if (probability < 0.001) return "< 0.1%";
  return `${(100 * probability).toFixed(1)}%`;
}

// Return `probabilities` in percent, with the fewest decimals that keep them apart from each other, 0 and 1.
function formatDistinctProbabilities(probabilities) {
  const values = [0, 1, ...probabilities];
  const formatValues = (decimals) => values.map((value) => `${(100 * value).toFixed(decimals)}%`);
  let decimals = 1;
  while (decimals < MAX_PERCENT_DECIMALS && new Set(formatValues(decimals)).size < new Set(values).size) decimals++;
  return formatValues(decimals).slice(2);
}

// Return the texts of both thresholds of `row`, and then of `probabilities`. A missing threshold is "none".
function formatThresholds(row, ...probabilities) {
  const logOdds = [row.human_threshold, row.bot_threshold];
  const thresholds = logOdds.map((value) => (value === null ? 0 : toProbability(value)));
  const texts = formatDistinctProbabilities([...thresholds, ...probabilities]);
  return texts.map((text, index) => (logOdds[index] === null ? "none" : text));
}
