// The labelling page: ask for the coder, show one account at a time, and store each label at once.
const accounts = readRecords("accounts-json"); // those that had no label when the page was written
const labelButtons = document.querySelectorAll("[data-label]");
let currentIndex = 0; // accounts.length on the completion screen
let shownLabel = null; // of the current account, when it was rendered

const quoteArgument = (text) => (/^[\w.-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`);

function showNotice(text) {
  getElement("notice").hidden = !text;
  getElement("notice").textContent = text;
}

function renderCommand(fileName) {
  const command = `${page.score_command} --labels ${quoteArgument(fileName)} -o scores.csv`;
  getElement("command").textContent = command;
}

function renderProgress(labels, isComplete) {
  const countLabel = (expected) => labels.filter((label) => label === expected).length;
  const labelledCount = labels.length - countLabel(null);
  const progress = isComplete
    ? `All ${labelledCount} labelled`
    : `Account ${currentIndex + 1} of ${labels.length} · ${labelledCount} labelled`;
  getElement("progress").textContent = `${progress} · ${coder}`;
  getElement("progress-bar").value = labelledCount / labels.length;
  getElement("label-counts").textContent =
    `${countLabel("bot")} bot, ${countLabel("human")} human, ${countLabel("unsure")} cannot tell`;
  getElement("help").open = labelledCount === 0;
}

function renderButtons(isComplete) {
  getElement("save").classList.toggle("primary", isComplete);
  getElement("back").disabled = currentIndex === 0;
  getElement("next").disabled = !shownLabel; // skipping accounts widens the interval
  for (const button of labelButtons) {
    button.disabled = isComplete;
    button.ariaPressed = String(button.dataset.label === shownLabel);
  }
}

// Show the account at `index`. Past the end, show the first unlabelled one, if there is any.
function showAccount(index) {
  const labels = accounts.map(getLabel);
  currentIndex = index === accounts.length && labels.includes(null) ? labels.indexOf(null) : index;
  shownLabel = labels[currentIndex] ?? null;
  const isComplete = currentIndex === accounts.length;
  showNotice("");
  renderProgress(labels, isComplete);
  renderButtons(isComplete);
  getElement("account").hidden = isComplete;
  getElement("completion").hidden = !isComplete;
  getElement("conflict").hidden = true;
  if (!isComplete) renderAccount(accounts[currentIndex]);
  const main = document.querySelector("main");
  main.scrollTop = 0;
  main.focus(); // so that the space bar scrolls, instead of pressing the last button again
}

const showFirstUnlabelled = () => showAccount(accounts.length);

function labelCurrentAccount(label) {
  const account = accounts[currentIndex];
  if (getLabel(account) !== shownLabel) {
    showFirstUnlabelled();
    showNotice("That account was labelled in another tab, and keeps that label.");
    return;
  }
  storeLabel(account, label);
  renderCommand(page.file_pattern); // the last saved file is now stale
  showAccount(currentIndex + 1);
}

function openList() {
  const items = accounts.map((account, index) => {
    const name = createElement("bdi", {}, `${index + 1}. ${account.screen_name ?? account.name ?? account.id}`);
    const status = LABEL_TEXTS[getLabel(account)] ?? (account.is_conflict ? "conflict" : "");
    const onclick = () => {
      getElement("list-dialog").close();
      showAccount(index);
    };
    return createElement("li", {}, createElement("button", { onclick }, name, createElement("small", {}, status)));
  });
  getElement("account-list").replaceChildren(...items);
  getElement("list-dialog").showModal();
}

function askForCoder() {
  const knownCoders = new Set(listEntryKeys().map(([name]) => name));
  getElement("known-coders").replaceChildren(...[...knownCoders].map((value) => createElement("option", { value })));
  getElement("save-legacy").hidden = !listLegacyRows().length;
  getElement("coder").value = "";
  getElement("list-dialog").close();
  getElement("coder-dialog").showModal();
}

function startSession(name) {
  coder = name.trim().toLowerCase();
  history.replaceState({ coder }, "");
  getElement("coder-dialog").close();
  renderCommand(page.file_pattern);
  showFirstUnlabelled();
}

// Return the digit or Latin letter of the key in `event`, on any layout, or else the key's name.
function getKeyName(event) {
  const isLatinLayout = /^[ -~]+$/.test(event.key) && event.key !== "Process";
  const byPosition = event.code.match(isLatinLayout ? /^Digit(\d)$/ : /^(?:Digit|Key)(\w)$/);
  return (byPosition?.[1] ?? event.key).toLowerCase();
}

function handleKeyDown(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (document.querySelector("dialog[open]")) return;
  const hasKey = (button) => button.dataset.keys.split(" ").includes(getKeyName(event));
  [...document.querySelectorAll("[data-keys]")].find(hasKey)?.click();
}

for (const button of labelButtons) {
  button.onclick = (event) => {
    if (event.detail < 2) labelCurrentAccount(button.dataset.label); // not a double click's second
  };
}
getElement("back").onclick = () => showAccount(currentIndex - 1);
getElement("next").onclick = () => showAccount(currentIndex + 1);
getElement("open-list").onclick = openList;
getElement("close-list").onclick = () => getElement("list-dialog").close();
getElement("change-coder").onclick = askForCoder;
getElement("load").onclick = () => getElement("load-input").click();
getElement("save-legacy").onclick = () => downloadRows("recovered-labels.csv", listLegacyRows(), ["label", "draw"]);
getElement("save").onclick = () => {
  const fileName = saveLabels();
  renderCommand(fileName);
  showNotice(`Saved ${fileName}`);
};
getElement("clear").onclick = () => {
  if (!confirm(`Remove the labels of ${coder} from this page?`)) return;
  for (const account of accounts.filter(getLabel)) storeLabel(account, null);
  getElement("list-dialog").close();
  startSession(coder);
};
getElement("load-input").onchange = async ({ target }) => {
  const message = loadLabels(await target.files[0].text(), accounts);
  target.value = "";
  getElement("list-dialog").close();
  startSession(coder);
  showNotice(message);
};
getElement("coder-form").onsubmit = (event) => {
  event.preventDefault();
  startSession(getElement("coder").value);
};
getElement("coder-dialog").onclose = () => coder ?? askForCoder();
window.onkeydown = handleKeyDown;

// Only a reload keeps the coder: whoever opens the page next may be another person.
const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
if (isReload && history.state?.coder) startSession(history.state.coder);
else askForCoder();
