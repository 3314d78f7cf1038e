// The scoring report's chart of posts over time, its rankings and its table of thresholds.
const SECONDS_PER_DAY = 86400;
const COLLAPSED_RANKING_ROWS = 5;
const MAX_THRESHOLD_ROWS = 20;
const CATEGORY_COLORS = {
  bot: "#d9641e",
  "labelled-bot": "#7a1f1f",
  unsure: NEUTRAL_COLOR,
  "labelled-human": "#12355b",
  human: "#4a94cc",
};
const GROUP_COLORS = ["var(--group-color)", "#009e73", "#e6ab02", "#d78ab8"];

// An axis has `start_seconds`, `bin_seconds` and `bin_count`, like TimeAxis in timeline.py.
const getBinIndex = (axis, seconds) => Math.floor((seconds - axis.start_seconds) / axis.bin_seconds);
const getBinStart = (axis, bin) => new Date(1000 * (axis.start_seconds + bin * axis.bin_seconds)).toISOString();

function formatBinStart(axis, bin) {
  const length = axis.bin_seconds >= SECONDS_PER_DAY ? 10 : axis.bin_seconds >= 60 ? 16 : 19;
  return getBinStart(axis, bin).slice(0, length).replace("T", " ");
}

// Return the sum of `getCount` over the `rows` in each bin of TIME_AXIS.
function sumByBin(rows, getCount) {
  const counts = new Array(TIME_AXIS.bin_count).fill(0);
  for (const row of rows) counts[row.bin] += getCount(row);
  return counts;
}

function appendTimeline(parent, { title, series, axis = TIME_AXIS, markedBursts = [], isSmall = true }) {
  const markers = markedBursts.map((burst) => ({
    bin: getBinIndex(axis, burst.start_seconds),
    label: `A burst of ${formatCount(burst.account_count, "account")} (group ${burst.group}).`,
  }));
  appendChart(parent, {
    title: `${title} per ${BIN_LABELS.get(axis.bin_seconds)}`,
    series,
    markers,
    isSmall,
    getTickLabel: (bin) => formatBinStart(axis, bin),
    getBinLabel: (bin) => `from ${formatBinStart(axis, bin)}`,
  });
}

function buildTimelineSeries(rows, split) {
  const createSeries = (label, color, isIncluded) => ({
    label,
    color,
    counts: sumByBin(rows.filter(isIncluded), (row) => row.post_count),
  });
  if (split === "verdict") {
    return [...CATEGORY_LABELS].map(([name, label]) => createSeries(label, CATEGORY_COLORS[name], (row) => row.category === name));
  }
  const groupSeries = GROUP_COLORS.map((color, index) =>
    createSeries(index < MAX_CHARTED_GROUPS ? `group ${index + 1}` : "other groups", color, (row) => row.group === index + 1),
  );
  return [...groupSeries, createSeries("no group", NEUTRAL_COLOR, (row) => row.group === null)];
}

function renderTimeline(rows) {
  const container = getElement("timeline");
  getElement("split").value = viewState.split;
  const series = buildTimelineSeries(rows, viewState.split);
  container.replaceChildren();
  appendTimeline(container, { title: "Posts", series, markedBursts: bursts, isSmall: false });
  const omittedCount = rows.reduce((count, row) => count - row.post_count, TOTAL_POST_COUNT);
  if (omittedCount) {
    appendElement(container, "p", `Not charted: ${formatCount(omittedCount, "post")} outside this period or without a date.`, "aside");
  }
  const columns = Object.fromEntries(series.map(({ label, counts }) => [label, (bin) => counts[bin]]));
  getElement("timeline-download").onclick = () =>
    downloadCsv("timeline.csv", [...series[0].counts.keys()], { start: (bin) => getBinStart(TIME_AXIS, bin), ...columns });
}

function renderThresholds() {
  const headings = [...document.querySelectorAll("#thresholds th")].map((header) => header.textContent);
  for (const row of thresholdRows.slice(0, MAX_THRESHOLD_ROWS)) {
    const tableRow = appendElement(document.querySelector("#thresholds tbody"), "tr");
    for (const [index, text] of [row.evidence, formatNumber(row.account_count), ...formatThresholds(row)].entries()) {
      appendElement(tableRow, "td", text).dataset.heading = headings[index];
    }
  }
}

function setRankingExpanded(button, isExpanded) {
  Object.assign(button, { ariaExpanded: String(isExpanded), textContent: isExpanded ? "Show fewer" : "Show more" });
  const rows = [...getElement(button.getAttribute("aria-controls")).tBodies[0].rows];
  for (const row of rows.slice(COLLAPSED_RANKING_ROWS)) row.hidden = !isExpanded;
}

renderThresholds();
for (const button of document.querySelectorAll(".rankings button")) {
  button.onclick = () => setRankingExpanded(button, button.ariaExpanded !== "true");
}
if (TIME_AXIS) {
  const rows = readRecords("bins-json");
  if (rows.some((row) => row.group)) viewState.split = "group";
  listRenderers.push(() => renderTimeline(rows));
  getElement("split").oninput = () => updateView({ split: getElement("split").value });
}
