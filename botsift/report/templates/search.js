// Search over the accounts' ids, names and bios, and over the posts that the page holds.

// Accents, Hebrew and Arabic vowel points, and invisible characters. The marks of other scripts are letters.
const IGNORED_CHARACTERS = /[\u0300-\u036f\u05b0-\u05bd\u0640\u064b-\u065f\ufe0f\p{Cf}]/gu;
// The letters that Unicode does not decompose.
const BASE_LETTERS = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe", ς: "σ" };
const UNDECOMPOSED_LETTERS = new RegExp(`[${Object.keys(BASE_LETTERS).join("")}]`, "g");
const PROFILE_ADDRESS = /^(?:https?:\/\/)?(?:(?:www|mobile|m|old)\.)?([\w-]+(?:\.[\w-]+)+)\/(?:(?:i\/user|profile|users?|u|channel)\/)?@?([^/?#\s]+)/;

function normalizeText(text) {
  const decomposed = text.normalize("NFKD").toLowerCase().replace(IGNORED_CHARACTERS, "");
  return decomposed.replace(UNDECOMPOSED_LETTERS, (letter) => BASE_LETTERS[letter]);
}

const normalizeHandle = (handle) => normalizeText(handle ?? "").replace(/^@/, "");

function parseAddress(text) {
  const [, host, name] = text.match(PROFILE_ADDRESS) ?? [];
  return host ? { host: host.replace(/^twitter\.com$/, "x.com"), name } : null;
}

// Return the normalized `text` of a search, its `handle` without the @, and its `address` if it is one.
function parseQuery(search) {
  const text = normalizeText(search.trim());
  return { text, handle: text.replace(/^@/, ""), address: parseAddress(text) };
}

// The normalized texts are computed on the first search, so that the page opens sooner.
const searchKeys = new Map();
function getSearchKeys(account) {
  if (!searchKeys.has(account)) {
    const names = [account.id, account.screen_name].map(normalizeHandle);
    searchKeys.set(account, { names, text: [...names, normalizeText(`${account.name ?? ""}\n${account.bio ?? ""}`)].join("\n") });
  }
  return searchKeys.get(account);
}

function isExactMatch(account, { handle, address }) {
  const { names } = getSearchKeys(account);
  if (names.includes(handle)) return true;
  if (!address) return false;
  if (names.includes(`${address.name}@${address.host}`)) return true;
  // The same name on another site is another person.
  const isSameSite = () => !account.profile_url || parseAddress(account.profile_url.toLowerCase())?.host === address.host;
  return names.includes(address.name) && isSameSite();
}

function findMatchingPosts(account, query) {
  if (!query.handle) return [];
  return getPosts(account).filter((post) => (post.searchText ??= normalizeText(post.text)).includes(query.text));
}

// Return the `candidates` that match `query`: by exact handle, id or address, then by profile, then by a post.
function searchAccounts(candidates, query) {
  if (!query.handle) return candidates;
  const [exactMatches, profileMatches, postMatches] = [[], [], []];
  for (const account of candidates) {
    if (isExactMatch(account, query)) exactMatches.push(account);
    else if (getSearchKeys(account).text.includes(query.handle)) profileMatches.push(account);
    else if (findMatchingPosts(account, query).length) postMatches.push(account);
  }
  return exactMatches.concat(profileMatches, postMatches);
}
