// The list of coordinated groups. A claim is one signal of one group, and covers only the members that have that signal.
const GROUPS_PAGE_SIZE = 10;
const MAX_NAMED_MEMBERS = 8;
const MAX_CLAIM_BINS = 60;
const GROUP_CSV_COLUMNS = {
  ...ACCOUNT_CSV_COLUMNS,
  evidence: (account) => getMemberClaims(account).map((claim) => claim.sentence).join(" "),
};

const readByGroup = (id) => Map.groupBy(readRecords(id), (record) => record.group);
const groups = readRecords("groups-json");
const claimsByGroup = readByGroup("claims-json");
const itemsByGroup = readByGroup("items-json");
const claimPostsByGroup = readByGroup("claim-posts-json");
const claimStrings = readRecords("claim-strings-json");
const binsByGroup = TIME_AXIS ? readByGroup("group-bins-json") : new Map();
const membersByGroup = Map.groupBy(accounts, (account) => account.group);

const getMembers = (groupId) => membersByGroup.get(groupId) ?? [];
const getClaimMembers = (claim) => getMembers(claim.group).filter((account) => hasSignal(account, claim.signal));
const getMemberClaims = (account) => claimsByGroup.get(account.group).filter((claim) => hasSignal(account, claim.signal));
const selectClaimRows = (rowsByGroup, claim) => (rowsByGroup.get(claim.group) ?? []).filter((row) => row.signal === claim.signal);

function appendButton(parent, text, onclick, className = "") {
  return Object.assign(appendElement(parent, "button", text, className), { onclick });
}

function focusElement(element) {
  element.focus();
  element.scrollIntoView();
}

function showMembers(group, memberSignal) {
  updateView({ group, memberSignal, search: "", verdict: "", accountsPage: 0 }, { pushHistory: true });
  focusElement(getElement("accounts-title"));
}

function showGroup(groupId) {
  const groupsPage = Math.floor(groups.findIndex((group) => group.group === groupId) / GROUPS_PAGE_SIZE);
  updateView({ signal: "", groupsPage, openGroup: groupId }, { pushHistory: true });
  const details = getElement(`group-${groupId}`);
  details.open = true;
  focusElement(details.firstChild);
}

function downloadClaimPosts(claim, posts) {
  const handles = new Map(getMembers(claim.group).map((account) => [account.id, account.screen_name]));
  downloadCsv(`group-${claim.group}-${claim.signal}-posts.csv`, posts, {
    group: (post) => post.group,
    signal: (post) => post.signal,
    item: (post) => claimStrings[post.item]?.text,
    account_id: (post) => post.account_id,
    screen_name: (post) => handles.get(post.account_id),
    post_id: (post) => post.post_id,
    created_at: (post) => post.created_at,
    text: (post) => claimStrings[post.text]?.text,
  });
}

function appendSharedItems(parent, claim) {
  const items = selectClaimRows(itemsByGroup, claim);
  if (claim.signal === "dna" || !items.length) {
    for (const example of claim.examples ?? []) {
      if (claim.signal === "dna") appendDna(parent, example);
      else appendElement(parent, "p", example, "post text");
    }
    return;
  }
  for (const item of items) {
    const element = appendElement(parent, "div", "", "post");
    const period = item.first_time && formatPeriod(item.first_time, item.last_time);
    appendElement(element, "p", [formatCount(item.account_count, "account"), period].filter(Boolean).join(" · "), "aside");
    appendElement(element, "p", item.item, "text");
  }
  if (claim.item_count > items.length) {
    appendElement(parent, "p", `These are ${items.length} of ${formatCount(claim.item_count, "item")}.`, "aside");
  }
}

// Chart the posts of `claim` over their own period, if that allows narrower bins than TIME_AXIS has.
function appendClaimTimeline(parent, claim) {
  const posts = selectClaimRows(claimPostsByGroup, claim).filter((post) => post.created_at && post.is_first_row);
  const times = posts.map((post) => Date.parse(post.created_at) / 1000).toSorted((left, right) => left - right);
  const [first, last] = [times[0], times.at(-1)];
  if (first === last) return;
  // Bins narrower than the precision of the times would show gaps that did not occur.
  const precision = [SECONDS_PER_DAY, 60].find((seconds) => times.every((time) => time % seconds === 0)) ?? 1;
  const width = BIN_LABELS.keys().find((seconds) => seconds >= precision && last - first < MAX_CLAIM_BINS * seconds);
  if (!(width < TIME_AXIS.bin_seconds)) return;
  const axis = { start_seconds: Math.floor(first / width) * width, bin_seconds: width };
  const counts = new Array(getBinIndex(axis, last) + 1).fill(0);
  for (const time of times) counts[getBinIndex(axis, time)]++;
  appendTimeline(parent, { title: "These posts", series: [{ color: "var(--group-color)", counts }], axis });
}

function appendClaim(parent, claim) {
  const section = appendElement(parent, "div", "", "claim");
  section.dataset.signal = claim.signal;
  appendElement(section, "h3", claim.sentence);
  appendClaimTimeline(section, claim);
  appendSharedItems(section, claim);
  const members = getClaimMembers(claim);
  const controls = appendElement(section, "div", "", "controls");
  appendButton(controls, `Show these ${formatCount(members.length, "account")}`, () => showMembers(claim.group, claim.signal), "show");
  const downloadAccounts = () => downloadCsv(`group-${claim.group}-${claim.signal}.csv`, members, GROUP_CSV_COLUMNS);
  appendButton(controls, "Download them", downloadAccounts, "download-accounts");
  if (!claim.post_count) return;
  const posts = formatCount(claim.post_count, "post");
  if (claim.is_embedded) {
    const downloadPosts = () => downloadClaimPosts(claim, selectClaimRows(claimPostsByGroup, claim));
    appendButton(controls, `Download the ${posts}`, downloadPosts, "download-posts");
  } else {
    appendElement(controls, "span", `The ${posts} do not fit in this page: export them with botsift groups --evidence.`, "aside");
  }
}

function describeMembers(members) {
  const names = members.slice(0, MAX_NAMED_MEMBERS).map((account) => account.title);
  if (members.length > names.length) names.push(`and ${formatNumber(members.length - names.length)} more`);
  const byCategory = Map.groupBy(members, (account) => account.category);
  const verdicts = [...CATEGORY_LABELS].map(([name, label]) => `${formatNumber(byCategory.get(name)?.length ?? 0)} ${label}`);
  return `Members: ${names.join(", ")}. Verdicts: ${verdicts.join(", ")}.`;
}

function appendGroupTimeline(parent, group) {
  const rows = binsByGroup.get(group.group);
  if (!rows) return;
  const series = [
    { label: "behind the evidence", color: "var(--group-color)", counts: sumByBin(rows, (row) => row.claim_post_count) },
    { label: "other posts", color: NEUTRAL_COLOR, counts: sumByBin(rows, (row) => row.post_count - row.claim_post_count) },
  ];
  const markedBursts = bursts.filter((burst) => burst.group === group.group);
  appendTimeline(parent, { title: "Its members' posts", series, markedBursts });
}

function appendGroupDetails(parent, group) {
  if (group.post_count) {
    const period = group.first_time ? ` (${formatPeriod(group.first_time, group.last_time)})` : "";
    const volume = `Its members made ${formatNumber(group.post_count)} of the input's ${formatCount(TOTAL_POST_COUNT, "post")}`;
    const evidence = group.claim_post_count ? `, and the evidence rests on ${formatNumber(group.claim_post_count)} of them${period}` : "";
    appendElement(parent, "p", `${volume}${evidence}.`, "volume");
  }
  appendGroupTimeline(parent, group);
  for (const claim of claimsByGroup.get(group.group)) appendClaim(parent, claim);
  const members = getMembers(group.group);
  appendElement(parent, "h3", "The whole group");
  appendElement(parent, "p", describeMembers(members), "aside");
  const controls = appendElement(parent, "div", "", "controls members");
  appendButton(controls, `Show its ${formatCount(members.length, "account")}`, () => showMembers(group.group, null), "show");
  appendButton(controls, "Download them", () => downloadCsv(`group-${group.group}.csv`, members, GROUP_CSV_COLUMNS));
}

function appendGroup(parent, group) {
  const details = Object.assign(appendElement(parent, "details", "", "group"), { id: `group-${group.group}` });
  const summary = appendElement(details, "summary", `Group ${group.group}: ${formatCount(group.account_count, "account")}`);
  for (const claim of claimsByGroup.get(group.group)) appendElement(summary, "span", claim.sentence);
  appendGroupDetails(details, group);
  details.open = viewState.openGroup === group.group;
}

let renderedGroupsKey;
function renderGroups() {
  const { signal, groupsPage } = viewState;
  // Rendering the same list again would close the groups that the user opened.
  if (renderedGroupsKey === `${signal} ${groupsPage}`) return;
  renderedGroupsKey = `${signal} ${groupsPage}`;
  getElement("signal").value = signal;
  const matches = groups.filter((group) => !signal || claimsByGroup.get(group.group).some((claim) => claim.signal === signal));
  getElement("groups").replaceChildren();
  for (const group of paginateItems(matches, "groups-", "groupsPage", GROUPS_PAGE_SIZE)) {
    appendGroup(getElement("groups"), group);
  }
  getElement("groups-download").onclick = () => {
    const members = matches.flatMap((group) => getMembers(group.group));
    downloadCsv("groups.csv", members.filter((account) => !signal || hasSignal(account, signal)), GROUP_CSV_COLUMNS);
  };
}

function appendMembership(parent, account) {
  if (!account.group) return;
  const section = appendElement(parent, "div", "", "membership");
  appendElement(section, "h3", `Its own evidence in group ${account.group}`);
  for (const claim of getMemberClaims(account)) {
    const line = appendElement(section, "p", `It is one of these: ${claim.sentence} `);
    const posts = selectClaimRows(claimPostsByGroup, claim).filter((post) => post.account_id === account.id);
    if (posts.length) appendButton(line, "Download its posts", () => downloadClaimPosts(claim, posts), "link");
  }
  appendButton(section, `Open group ${account.group}`, () => showGroup(account.group));
}

listRenderers.push(renderGroups);
detailRenderers.splice(detailRenderers.indexOf(appendActivity), 0, appendMembership);
getElement("signal").oninput = () => updateView({ signal: getElement("signal").value, groupsPage: 0 });
for (const button of document.querySelectorAll("[data-group]")) button.onclick = () => showGroup(Number(button.dataset.group));
