// Render one account on the labelling page.
const COUNT_LABELS = {
  followers_count: "followers",
  friends_count: "following",
  statuses_count: "posts",
  favourites_count: "likes",
  listed_count: "lists",
};
const DAY_MS = 86_400_000;
const UNIT_MS = { year: 365 * DAY_MS, day: DAY_MS, hour: 3_600_000, minute: 60_000, second: 1000 };
const PLOT_AREA = { left: 66, top: 8, width: 264, height: 120 }; // within the axes in labelling.html
const LABEL_TEXTS = { bot: "bot", human: "human", unsure: "cannot tell" };
const ATTACHMENT_LABELS = { quote: "quote", image: "image", video: "video", card: "link card" };

const formatDate = (timeMs) => new Date(timeMs).toISOString().slice(0, 10);
const formatDateTime = (timeMs) => new Date(timeMs).toISOString().slice(0, 16).replace("T", " ");

function formatDuration(durationMs) {
  const unit = Object.keys(UNIT_MS).find((name) => durationMs >= 2 * UNIT_MS[name]) ?? "second";
  return Math.round(durationMs / UNIT_MS[unit]).toLocaleString("en", { style: "unit", unit, unitDisplay: "long" });
}

function renderProfile(account) {
  getElement("name").textContent = account.name ?? account.screen_name ?? account.id;
  getElement("handle").textContent = account.screen_name?.replace(/^@?/, "@") ?? `id ${account.id}`;
  getElement("link").hidden = !account.profile;
  getElement("link").href = account.profile ?? "";
  getElement("bio").textContent = account.bio;

  getElement("counts").replaceChildren();
  for (const [column, label] of Object.entries(COUNT_LABELS)) {
    if (account[column] === null) continue;
    const entry = appendElement(getElement("counts"), "div");
    appendElement(entry, "dt", label);
    appendElement(entry, "dd", formatNumber(account[column]));
  }
  const attributes = [
    account.created_at && `Joined ${formatDate(account.created_at)}`,
    account.location && `Location: ${account.location}`,
    account.url && `Link: ${account.url}`,
    account.verified && "Verified",
    account.self_declared && "Marked as automated on its platform",
  ];
  getElement("attributes").replaceChildren(...attributes.filter(Boolean).map((text) => createElement("li", {}, text)));
}

function renderActivityPlot(postTimes) {
  getElement("activity-plot").hidden = postTimes.length < 2;
  if (postTimes.length < 2) return;
  const compareNumbers = (left, right) => left - right;
  const times = postTimes.toSorted(compareNumbers);
  const gaps = times.slice(1).map((time, index) => time - times[index]);
  const medianGap = gaps.toSorted(compareNumbers)[Math.floor(gaps.length / 2)];
  const [oldest, newest] = [times[0], times.at(-1)];
  const countDaysBeforeNewest = (time) => Math.floor(newest / DAY_MS) - Math.floor(time / DAY_MS);
  const dayCount = countDaysBeforeNewest(oldest);

  getElement("posting-rate").textContent =
    `${times.length} posts in ${formatDuration(newest - oldest)}, typically ${formatDuration(medianGap)} apart`;
  getElement("newest-date").textContent = formatDate(newest);
  getElement("oldest-date").textContent = dayCount ? formatDate(oldest) : "";
  const points = getElement("points");
  points.replaceChildren();
  for (const time of times) {
    const point = points.appendChild(document.createElementNS(points.namespaceURI, "circle"));
    point.setAttribute("cx", PLOT_AREA.left + (PLOT_AREA.width * (time % DAY_MS)) / DAY_MS);
    point.setAttribute("cy", PLOT_AREA.top + (PLOT_AREA.height * countDaysBeforeNewest(time)) / (dayCount || 1));
    point.setAttribute("r", 2);
  }
}

function describePostCount(shownCount, collectedCount) {
  if (!collectedCount) return "No posts were collected";
  const subset = shownCount < collectedCount ? `the newest ${shownCount} of ` : "";
  return `Posts (${subset}${formatNumber(collectedCount)} collected)`;
}

function renderPosts(posts, collectedCount) {
  getElement("posts-title").textContent = describePostCount(posts.length, collectedCount);
  getElement("posts").replaceChildren();
  for (const post of posts) {
    const item = appendElement(getElement("posts"), "li", "", post.type);
    if (post.type !== "original") appendElement(item, "b", post.type);
    for (const attachment of post.attachments) appendElement(item, "b", ATTACHMENT_LABELS[attachment]);
    appendElement(item, "small", [post.time && formatDateTime(post.time), post.app].filter(Boolean).join(" · "));
    appendElement(item, "p", post.text).dir = "auto";
    for (const link of post.links) appendElement(item, "p", `Link: ${link}`, "aside");
  }
}

function renderGroupFacts(facts) {
  getElement("group").hidden = !facts.length;
  getElement("group-facts").replaceChildren(...facts.map((text) => createElement("li", {}, text)));
}

function renderConflict(account) {
  getElement("conflict").hidden = !account.is_conflict;
  if (!account.is_conflict) return;
  const votes = JSON.parse(account.earlier_labels).filter(([, label]) => label);
  const descriptions = votes.map(([coder, label]) => `${coder}: ${LABEL_TEXTS[label]}`);
  getElement("conflict").textContent = `The coders disagree (${descriptions.join("; ")}). Your label settles it.`;
}

function renderAccount(account) {
  renderConflict(account);
  renderProfile(account);
  renderGroupFacts(account.group_facts ?? []);
  renderActivityPlot(account.post_times ?? []);
  renderPosts(account.posts ?? [], account.posts_collected);
}
