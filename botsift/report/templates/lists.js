// View state and pagination for the lists. Only the current page of a list is in the document.

// The state is kept in the browser's history, and both the controls and the rows are rendered from
// it, so they stay consistent after Back or a reload.
const viewState = {
  search: "",
  verdict: "",
  group: null,
  memberSignal: null,
  sortKey: "probability",
  sortDirection: -1,
  accountsPage: 0,
  signal: "",
  groupsPage: 0,
  openGroup: null,
  split: "verdict",
};
const listRenderers = [];

function updateView(changes, { pushHistory = false } = {}) {
  Object.assign(viewState, changes);
  history[pushHistory ? "pushState" : "replaceState"](viewState, "");
  for (const renderList of listRenderers) renderList();
}
for (const eventType of ["pageshow", "popstate"]) addEventListener(eventType, () => updateView(history.state));

// Update the pager whose ids start with `idPrefix`, and return the items on page viewState[pageKey].
function paginateItems(items, idPrefix, pageKey, pageSize) {
  const start = viewState[pageKey] * pageSize;
  const pageItems = items.slice(start, start + pageSize);
  getElement(idPrefix + "count").textContent = pageItems.length
    ? `${formatNumber(start + 1)} to ${formatNumber(start + pageItems.length)} of ${formatNumber(items.length)}`
    : "no match";
  for (const [name, step] of Object.entries({ previous: -1, next: 1 })) {
    const targetPage = viewState[pageKey] + step;
    const pageExists = targetPage >= 0 && targetPage * pageSize < items.length;
    const button = getElement(idPrefix + name);
    // The `disabled` attribute would drop the keyboard focus.
    button.ariaDisabled = String(!pageExists);
    button.onclick = () => {
      if (pageExists) updateView({ [pageKey]: targetPage });
    };
  }
  return pageItems;
}
