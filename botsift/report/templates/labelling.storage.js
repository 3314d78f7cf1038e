// Keep each coder's labels in localStorage, and save and load them as labels files.
// The storage keys, their entries and the files' columns are stored formats.
const STORAGE_PREFIX = "botsift-2 ";
const LEGACY_PREFIX = "botsift "; // release 0.3 appended the draw cell; these keys are only read
const LABELS_FILE_COLUMNS = ["id", "label", "screen_name", "draw", "coder", "labelled_at", "earlier_labels"];

const [page] = readRecords("page-json");
const labelsFileRows = readRecords("rows-json");
const inMemoryEntries = new Map(); // by storage key, for entries that localStorage refused
let coder = null;
let lastSaveTimeMs = 0;

function listStorageKeys() {
  try {
    return Object.keys(localStorage);
  } catch {
    return [];
  }
}

// Return [coder, collection, id, earlier_labels] for each stored entry.
function listEntryKeys() {
  const keys = listStorageKeys().filter((key) => key.startsWith(STORAGE_PREFIX));
  return keys.map((key) => JSON.parse(key.slice(STORAGE_PREFIX.length)));
}

// With earlier_labels in the key, settling a conflict keeps the coder's independent label.
function getStorageKey(row) {
  return STORAGE_PREFIX + JSON.stringify([coder, page.collection_hash, row.id, row.earlier_labels]);
}

// Return the coder's {label, time, page} for `row`, or null. A removed label is null.
function readEntry(row) {
  const key = getStorageKey(row);
  let entry = inMemoryEntries.get(key);
  try {
    entry ??= JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
  // The labels files that this page continues override whatever was stored before it was written.
  const isOverridden = page.has_labels && entry?.page !== page.created_at && entry?.time < page.created_at;
  return isOverridden ? null : entry;
}

const getLabel = (row) => readEntry(row)?.label ?? null;

function storeLabel(row, label, time = null) {
  // A correction must be later than the label that it replaces, even if the clock is behind.
  const previousTimeMs = Date.parse(readEntry(row)?.time) || 0;
  time ??= new Date(Math.max(Date.now(), previousTimeMs + 1)).toISOString();
  const entry = { label, time, page: page.created_at };
  try {
    localStorage.setItem(getStorageKey(row), JSON.stringify(entry));
    inMemoryEntries.delete(getStorageKey(row));
  } catch {
    inMemoryEntries.set(getStorageKey(row), entry);
    getElement("storage-warning").hidden = false;
    window.onbeforeunload = (event) => event.preventDefault();
  }
}

function applyEntry(row) {
  const entry = readEntry(row);
  return entry ? { ...row, label: entry.label, coder, labelled_at: entry.time } : row;
}

// Return a row for each label that the coder changed on an earlier page after this one was written.
function listCorrections() {
  const rowsById = new Map(labelsFileRows.map((row) => [row.id, row]));
  return listEntryKeys().flatMap(([entryCoder, collectionHash, id, earlierLabels]) => {
    const row = rowsById.get(id);
    if (entryCoder !== coder || collectionHash !== page.collection_hash) return [];
    if (!row?.earlier_labels || row.earlier_labels === earlierLabels) return [];
    const earlierRow = { ...row, earlier_labels: earlierLabels };
    return readEntry(earlierRow) ? [applyEntry(earlierRow)] : [];
  });
}

function downloadRows(fileName, rows, columns) {
  downloadCsv(fileName, rows, Object.fromEntries(columns.map((name) => [name, (row) => row[name]])));
}

// Return the name of the saved file. It is new each time, so that the browser does not rename it.
function saveLabels() {
  lastSaveTimeMs = Math.max(Date.now(), lastSaveTimeMs + 1000);
  const timestamp = new Date(lastSaveTimeMs).toISOString().slice(0, 19).replace(/[-:]/g, "");
  const fileName = `${page.file_prefix}-${timestamp}-${coder.replace(/[^\p{L}\p{N}]+/gu, "_")}.csv`;
  downloadRows(fileName, [...labelsFileRows.map(applyEntry), ...listCorrections()], LABELS_FILE_COLUMNS);
  window.onbeforeunload = null;
  return fileName;
}

function listLegacyRows() {
  const keys = listStorageKeys().filter((key) => key.startsWith(LEGACY_PREFIX) && key.endsWith(page.collection_hash));
  return keys.sort().map((key) => ({ label: localStorage.getItem(key), draw: key.slice(LEGACY_PREFIX.length) }));
}

// Return one object per line of `text`, by header. A spreadsheet may have changed the delimiter.
function parseCsv(text) {
  const delimiter = text.match(/[,;\t]/)?.[0] ?? ",";
  const cellPattern = new RegExp(`(?:"((?:[^"]|"")*)"|([^${delimiter}\\r\\n]*))(${delimiter}|\\r?\\n|$)`, "gy");
  const lines = [[]];
  for (const [, quoted, plain, terminator] of text.matchAll(cellPattern)) {
    lines.at(-1).push((quoted?.replaceAll('""', '"') ?? plain).replace(/^'(?=[=+\-@])/, "").trim());
    if (terminator !== delimiter) lines.push([]);
  }
  const [headers, ...rows] = lines;
  return rows.map((cells) => Object.fromEntries(headers.map((name, index) => [name, cells[index] ?? ""])));
}

// Store the coder's labels for `rows` from the labels file `text`, and return a message.
function loadLabels(text, rows) {
  const rowsByKey = new Map(rows.flatMap((row) => [[row.id, row], [row.draw, row]]));
  const counts = { loaded: 0, older: 0, skipped: 0 };
  for (const record of parseCsv(text)) {
    const label = record.label?.toLowerCase() || null;
    if (!label && !record.labelled_at) continue;
    const row = rowsByKey.get(record.draw) ?? rowsByKey.get(record.id);
    const isSameRound = (record.earlier_labels || null) === row?.earlier_labels;
    const isSameCoder = (record.coder || coder).toLowerCase() === coder;
    if (!isSameRound || !isSameCoder || (label && !Object.hasOwn(LABEL_TEXTS, label))) {
      counts.skipped += 1;
      continue;
    }
    const entry = readEntry(row);
    const isOlder = record.labelled_at && entry?.time > record.labelled_at;
    if (isOlder && entry.label) {
      counts.older += 1;
      continue;
    }
    storeLabel(row, label, isOlder ? null : record.labelled_at || null);
    counts.loaded += 1;
  }
  return [
    `Labels loaded: ${counts.loaded}.`,
    counts.older && `Newer labels kept: ${counts.older}.`,
    counts.skipped && `Skipped: ${counts.skipped} (another coder's, not on this page, or not bot, human or unsure).`,
  ].filter(Boolean).join(" ");
}
