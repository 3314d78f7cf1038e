// The sections of an expanded account.
const MAX_SHOWN_POSTS = 3;
const DNA_LEGEND = { C: "own post", T: "reply", A: "repost" };
const POST_TYPE_LABELS = { original: "Own post", reply: "Reply", repost: "Repost of someone else's words" };
const PROFILE_COUNT_LABELS = {
  followers_count: "followers",
  friends_count: "following",
  statuses_count: "posts",
  favourites_count: "likes",
  listed_count: "lists",
};
const thresholdRows = readRecords("thresholds-json");

function appendDna(parent, letters) {
  const sequence = parent.appendChild(createElement("div", { className: "dna", role: "img", ariaLabel: letters }));
  for (const letter of letters) appendElement(sequence, "i", "", letter);
  const legend = appendElement(parent, "p");
  for (const [letter, postType] of Object.entries(DNA_LEGEND)) {
    appendElement(legend, "span", `${letter} ${postType}`, `legend-item ${letter}`);
  }
}

function appendProfile(parent, account) {
  appendElement(parent, "h3", [account.name, `id ${account.id}`].filter(Boolean).join(" · "));
  if (account.bio) appendElement(parent, "p", account.bio, "text");
  const facts = Object.entries(PROFILE_COUNT_LABELS)
    .filter(([column]) => account[column] !== null)
    .map(([column, label]) => `${label} ${formatNumber(account[column])}`);
  if (account.created_on) facts.push(`created ${account.created_on}`);
  if (facts.length) appendElement(parent, "p", `Profile: ${facts.join(" · ")}`, "counts");
  if (account.self_declared) appendElement(parent, "p", "It declares itself a bot.");
  if (!account.profile_url) return;
  const link = { href: account.profile_url, target: "_blank", rel: "noopener noreferrer" };
  appendElement(parent, "p").append(createElement("a", link, account.profile_url));
}

function appendReasons(parent, account) {
  appendElement(parent, "h3", "Reasons");
  const isLabelled = account.category.startsWith("labelled-");
  for (const [index, reason] of (account.reasons ?? []).entries()) {
    const oddsRatio = account.odds_ratios[index];
    const suffix = isLabelled || Math.abs(oddsRatio) === 1 ? "" : `: odds ×\u00a0${formatNumber(Math.abs(oddsRatio))}`;
    appendElement(parent, "p", reason + suffix, oddsRatio > 0 ? "effect bot" : "effect human");
  }
  const thresholds = thresholdRows[account.threshold_index];
  appendElement(parent, "p", `Evidence used: ${thresholds.evidence}.`, "aside");
  if (isLabelled) return;
  const [human, bot, score] = formatThresholds(thresholds, account.probability);
  const hasThreshold = thresholds.human_threshold !== null || thresholds.bot_threshold !== null;
  const text = `Bot probability ${score}; human threshold ${human}, bot threshold ${bot}.`;
  appendElement(parent, "p", hasThreshold ? text : "No threshold applies to this evidence.", "aside thresholds");
}

function appendActivity(parent, account) {
  if (!account.post_count) return;
  appendElement(parent, "h3", "Activity in this input");
  const facts = [formatCount(account.post_count, "post")];
  if (account.first_post_on) facts.push(formatPeriod(account.first_post_on, account.last_post_on));
  if (account.app) facts.push(`${formatNumber(account.app_post_count)} from the app ${account.app}`);
  appendElement(parent, "p", facts.join(" · "), "activity");
  if (!account.hours) return;
  const counts = new Array(24).fill(0);
  for (const [index, hour] of account.hours.entries()) counts[hour] = account.hour_counts[index];
  appendChart(parent, {
    title: "Posts by hour of the day (UTC)",
    series: [{ color: "var(--unsure-color)", counts }],
    getTickLabel: (hour) => `${hour}:00`,
    getBinLabel: (hour) => `${hour}:00 to ${hour + 1}:00`,
    isSmall: true,
  });
}

function appendPostList(parent, title, posts) {
  if (posts.length) appendElement(parent, "h3", title);
  for (const { type, time, text } of posts.slice(0, MAX_SHOWN_POSTS)) {
    const post = appendElement(parent, "div", "", `post ${type}`);
    const metadata = [POST_TYPE_LABELS[type], formatTime(time), !text && "no text"];
    appendElement(post, "p", metadata.filter(Boolean).join(" · "), "aside");
    appendElement(post, "p", text, "text");
  }
}

function appendPosts(parent, account) {
  const matches = findMatchingPosts(account, parseQuery(viewState.search));
  appendPostList(parent, `Posts that match the search (${formatNumber(matches.length)})`, matches);
  appendPostList(parent, "Newest posts", getPosts(account));
  if (!(account.dna?.length > MAX_SHOWN_POSTS)) return;
  appendElement(parent, "h3", `The order of its newest ${account.dna.length} posts`);
  appendDna(parent, account.dna);
}
