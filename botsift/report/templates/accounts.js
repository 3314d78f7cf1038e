// The list of accounts.
const ACCOUNTS_PAGE_SIZE = 20;
const ACCOUNT_CSV_COLUMNS = {
  id: (account) => account.id,
  screen_name: (account) => account.screen_name,
  name: (account) => account.name,
  bot_probability: (account) => account.probability,
  verdict: (account) => account.category.replace("labelled-", ""),
  labelled_by_you: (account) => account.category.startsWith("labelled-"),
  why_unsure: (account) => account.why_unsure,
  reasons: (account) => account.reasons?.join("; "),
  label: (account) => account.label,
  group: (account) => account.group,
  signals: (account) => account.signals,
};

const accounts = readRecords("accounts-json");
const postsByRank = Map.groupBy(readRecords("posts-json"), (post) => post.rank);
const getPosts = (account) => postsByRank.get(account.rank) ?? [];
const hasSignal = (account, signal) => account.signals.split(" ").includes(signal);
for (const account of accounts) account.title = account.screen_name || account.name || account.id;
const sortHeaders = [...document.querySelectorAll("th[data-key]")];
const optionalKeys = sortHeaders.filter((header) => "optional" in header.dataset).map((header) => header.dataset.key);
// Each function appends one section to the details of an expanded account.
const detailRenderers = [appendProfile, appendReasons, appendActivity, appendPosts];

function toggleDetails(row, button, account) {
  const wasExpanded = button.ariaExpanded === "true";
  button.ariaExpanded = String(!wasExpanded);
  if (wasExpanded) {
    row.nextSibling.remove();
    return;
  }
  const cell = createElement("td", { colSpan: row.cells.length });
  for (const appendSection of detailRenderers) appendSection(cell, account);
  row.after(createElement("tr", { className: "detail" }, cell));
}

function appendAccountRow(tableBody, account) {
  const row = appendElement(tableBody, "tr", "", "account");
  const button = createElement("button", { textContent: account.title, ariaExpanded: "false" });
  appendElement(row, "td").append(button);
  appendElement(row, "td", formatProbability(account.probability));
  appendElement(row, "td", CATEGORY_LABELS.get(account.category), account.category);
  for (const key of optionalKeys) appendElement(row, "td", account[key], "optional").dataset.heading = key;
  const reasonCell = appendElement(row, "td", account.reasons?.[0] ?? "", "reason");
  if (account.why_unsure) appendElement(reasonCell, "div", `Unsure: ${account.why_unsure}`, "aside");
  const [matchingPost] = findMatchingPosts(account, parseQuery(viewState.search));
  if (matchingPost) appendElement(reasonCell, "div", `Matching post: ${matchingPost.text}`, "aside text match");
  row.onclick = () => toggleDetails(row, button, account);
}

const collator = new Intl.Collator("en", { numeric: true });
let sortCache = {};

// Missing values come last in either direction.
function compareValues(left, right, direction) {
  if (left === null || right === null) return (left === null) - (right === null);
  return direction * (typeof left === "string" ? collator.compare(left, right) : left - right);
}

// Accounts with equal values are ordered by the rank of their unrounded score.
function getSortedAccounts(key, direction) {
  if (sortCache.key !== key || sortCache.direction !== direction) {
    const rankDirection = key === "probability" ? -direction : 1;
    const compareAccounts = (left, right) =>
      compareValues(left[key], right[key], direction) || rankDirection * (left.rank - right.rank);
    sortCache = { key, direction, accounts: accounts.toSorted(compareAccounts) };
  }
  return sortCache.accounts;
}

function renderAccountControls() {
  const { search, verdict, group, memberSignal, sortKey, sortDirection } = viewState;
  // Assigning an unchanged value would move the caret.
  if (getElement("search").value !== search) getElement("search").value = search;
  getElement("verdict").value = verdict;
  const textContent = `group ${group}${memberSignal ? `, ${memberSignal} signal` : ""} ✕`;
  Object.assign(getElement("group"), { hidden: !group, textContent, title: "Show every group" });
  const ariaSort = sortDirection > 0 ? "ascending" : "descending";
  for (const header of sortHeaders) header.ariaSort = header.dataset.key === sortKey ? ariaSort : null;
}

function renderAccountRows() {
  const { search, verdict, group, memberSignal, sortKey, sortDirection } = viewState;
  const matchesFilters = (account) =>
    (!verdict || account.category === verdict) &&
    (!group || (account.group === group && (!memberSignal || hasSignal(account, memberSignal))));
  const matches = searchAccounts(getSortedAccounts(sortKey, sortDirection).filter(matchesFilters), parseQuery(search));
  const tableBody = document.querySelector("#accounts tbody");
  tableBody.replaceChildren();
  for (const account of paginateItems(matches, "", "accountsPage", ACCOUNTS_PAGE_SIZE)) {
    appendAccountRow(tableBody, account);
  }
  getElement("download").onclick = () => downloadCsv("accounts.csv", matches, ACCOUNT_CSV_COLUMNS);
}

function sortByColumn(sortKey) {
  const defaultDirection = sortKey === "probability" ? -1 : 1;
  const sortDirection = viewState.sortKey === sortKey ? -viewState.sortDirection : defaultDirection;
  updateView({ sortKey, sortDirection, accountsPage: 0 });
}

listRenderers.push(renderAccountControls, renderAccountRows);
for (const header of sortHeaders) header.onclick = () => sortByColumn(header.dataset.key);
for (const id of ["search", "verdict"]) {
  getElement(id).oninput = () => updateView({ [id]: getElement(id).value, accountsPage: 0 });
}
getElement("group").onclick = () => {
  updateView({ group: null, memberSignal: null, accountsPage: 0 });
  getElement("search").focus();
};
