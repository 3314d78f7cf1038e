// A stacked bar chart in inline SVG. Its labels are HTML, so they stay legible at any width.
const BAR_WIDTH = 0.86; // of a bin
const MIN_BAR_FRACTION = 0.008; // of the plot's height, so that a single post is visible
const NEUTRAL_COLOR = "#b4b9c0";

function createSvgElement(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function createBars(series, totals) {
  const [binCount, maxTotal] = [totals.length, Math.max(...totals)];
  const svg = createSvgElement("svg", { viewBox: `0 0 ${binCount} ${maxTotal}`, preserveAspectRatio: "none" });
  const tops = new Array(binCount).fill(maxTotal);
  for (const { color, counts } of series) {
    const commands = counts.map((count, bin) => {
      const height = count && count * Math.max(1, (MIN_BAR_FRACTION * maxTotal) / totals[bin]);
      const bottom = tops[bin];
      tops[bin] -= height;
      return count ? `M${bin + (1 - BAR_WIDTH) / 2} ${bottom}v${-height}h${BAR_WIDTH}v${height}z` : "";
    });
    svg.append(createSvgElement("path", { d: commands.join(""), fill: color }));
  }
  return svg;
}

function appendLegend(chart, series, markers) {
  const legend = appendElement(chart, "div", "", "legend");
  for (const { label, color, counts } of series) {
    const total = counts.reduce((sum, count) => sum + count);
    appendElement(legend, "span", `${label}: ${formatNumber(total)}`, "swatch").style.setProperty("--series-color", color);
  }
  if (markers.length) appendElement(legend, "span", "▼ a burst").style.color = "var(--group-color)";
}

// Let the pointer and the arrow keys select a bin of `plot`, starting at `initialBin`.
function addCursor(plot, binCount, initialBin, showBin) {
  const cursor = createSvgElement("rect", { class: "cursor", width: 0, height: "100%" });
  plot.querySelector("svg").append(cursor);
  let selectedBin = initialBin;
  const selectBin = (bin) => {
    selectedBin = Math.max(0, Math.min(binCount - 1, bin));
    cursor.setAttribute("x", selectedBin);
    cursor.setAttribute("width", 1);
    showBin(selectedBin);
  };
  plot.onfocus = () => selectBin(selectedBin);
  plot.onpointerdown = plot.onpointermove = (event) => {
    const { left, width } = plot.getBoundingClientRect();
    selectBin(Math.floor((binCount * (event.clientX - left)) / width));
  };
  plot.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -binCount, End: binCount }[event.key];
    if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    selectBin(selectedBin + step);
  };
  showBin(initialBin);
}

// `series` has a `label`, a `color` and `counts` by bin, and is stacked from the bottom.
// `markers` has a `bin` and a `label`. `getTickLabel` names the start of a bin, and `getBinLabel` a whole bin.
function appendChart(parent, { title, series, getTickLabel, getBinLabel, markers = [], isSmall = false }) {
  const binCount = series[0].counts.length;
  const totals = series[0].counts.map((_, bin) => series.reduce((sum, { counts }) => sum + counts[bin], 0));
  const maxTotal = Math.max(...totals);
  if (!maxTotal) return;
  const shownSeries = series.filter(({ counts }) => counts.some(Boolean));

  const chart = appendElement(parent, "figure", "", isSmall ? "chart small" : "chart");
  appendElement(chart, "figcaption", `${title}, up to ${formatNumber(maxTotal)}`, "aside");
  const plot = appendElement(chart, "div", "", "plot");
  Object.assign(plot, { tabIndex: 0, role: "group", ariaLabel: `${title}. The arrow keys read each bar.` });
  plot.append(createBars(shownSeries, totals));
  const markersByBin = Map.groupBy(markers, (marker) => marker.bin);
  for (const bin of markersByBin.keys()) {
    appendElement(plot, "span", "▼", "marker").style.left = `${(100 * (bin + 0.5)) / binCount}%`;
  }
  const ticks = appendElement(chart, "div", "", "ticks");
  const tickBins = (isSmall ? [0, 0.5, 1] : [0, 0.25, 0.5, 0.75, 1]).map((fraction) => Math.round(fraction * binCount));
  for (const bin of new Set(tickBins)) appendElement(ticks, "span", getTickLabel(bin)).style.left = `${(100 * bin) / binCount}%`;
  if (series.length > 1) appendLegend(chart, shownSeries, markers);

  const readout = Object.assign(appendElement(chart, "p", "", "readout aside"), { role: "status" });
  addCursor(plot, binCount, totals.indexOf(maxTotal), (bin) => {
    const parts = shownSeries.filter(({ counts }) => counts[bin]).map(({ label, counts }) => `${label}: ${formatNumber(counts[bin])}`);
    const breakdown = series.length > 1 && parts.length ? ` (${parts.join(", ")})` : "";
    const prefix = totals[bin] === maxTotal ? "Peak, " : "";
    const notes = (markersByBin.get(bin) ?? []).map((marker) => ` ${marker.label}`).slice(0, 3);
    readout.textContent = `${prefix}${getBinLabel(bin)}: ${formatCount(totals[bin], "post")}${breakdown}.${notes.join("")}`;
  });
}
