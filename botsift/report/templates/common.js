// Helpers for every page. Users' text enters the document only as text nodes, never as HTML.
const getElement = (id) => document.getElementById(id);
const formatNumber = (value) => value.toLocaleString("en");

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function appendElement(parent, tag, text = "", className = "") {
  return parent.appendChild(createElement(tag, { textContent: text, className }));
}

// Return one object per row of the table that encode_script_json wrote into the element `id`.
function readRecords(id) {
  const [table] = JSON.parse(getElement(id).textContent);
  const columns = Object.entries(table);
  // Copies of one template share its shape, which makes wide records several times faster to build.
  const template = Object.fromEntries(columns.map(([name]) => [name, null]));
  const [firstColumn] = Object.values(table);
  return firstColumn.map((_, row) => {
    const record = { ...template };
    for (const [name, values] of columns) record[name] = values[row];
    return record;
  });
}

function escapeCsvCell(value) {
  // A spreadsheet would evaluate a cell such as "=1+1" as a formula.
  const text = String(value ?? "").replace(/^[=+\-@\t\r]/, "'$&");
  return `"${text.replaceAll('"', '""')}"`;
}

// `columns` maps each header to a function that returns its cell for one of the `records`.
function downloadCsv(fileName, records, columns) {
  const getters = Object.values(columns);
  const formatLine = (record) => getters.map((getCell) => escapeCsvCell(getCell(record))).join(",");
  const lines = [Object.keys(columns).join(","), ...records.map(formatLine)];
  const file = new Blob([lines.join("\n"), "\n"], { type: "text/csv" });
  createElement("a", { href: URL.createObjectURL(file), download: fileName }).click();
}
