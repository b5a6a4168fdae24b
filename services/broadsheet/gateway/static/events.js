// Reports what the reader saw and opened: one impression for each screenful, and every click.

import { after, request } from "./api.js";

const GLANCE_MS = 400; // a headline that scrolls past faster was not seen
const REST_MS = 1500; // with nothing new in view for this long, the screenful is complete

const unreported = new Map(); // headline -> { rank_id, article_id }
const glances = new Map(); // headline in view -> its timer
const screenful = new Set();
let rest;
let covered = false;

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, intersectionRatio } of entries) {
      clearTimeout(glances.get(target));
      glances.delete(target);
      if (intersectionRatio >= 0.5) glances.set(target, setTimeout(see, GLANCE_MS, target));
      else if (screenful.has(target)) send(impressions());
    }
  },
  { threshold: 0.5 },
);

function see(headline) {
  if (!unreported.has(headline)) return;
  screenful.add(headline);
  clearTimeout(rest);
  rest = setTimeout(() => send(impressions()), REST_MS);
}

/** Ends the screenful. One that spans two pages makes an impression for each. */
function impressions() {
  const pages = new Map();
  for (const headline of screenful) {
    const { rank_id, article_id } = unreported.get(headline);
    pages.set(rank_id, [...(pages.get(rank_id) ?? []), article_id]);
    unreported.delete(headline);
    observer.unobserve(headline);
  }
  screenful.clear();
  return [...pages].map(([rank_id, article_ids]) => ({ kind: "impression", rank_id, article_ids }));
}

function send(happenings) {
  if (!happenings.length) return;
  const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
  const batch = { events: happenings.map((happening) => ({ id: newId(), ...happening })) };
  const post = () => request("POST", "events", batch);
  // It leaves at once, as the page may be closing. The ids make the retry safe.
  const sent = post()
    .catch(post)
    .catch((error) => console.warn("Events were lost:", error.message));
  after(() => sent);
}

function look() {
  send(impressions());
  observer.disconnect();
  observer.takeRecords();
  glances.forEach((timer) => clearTimeout(timer));
  glances.clear();
  if (!covered && !document.hidden) for (const headline of unreported.keys()) observer.observe(headline);
}

export function watch(headline, served) {
  unreported.set(headline, served);
  if (!covered && !document.hidden) observer.observe(headline);
}

export function clicked(headline, served) {
  for (const inView of [...glances.keys(), headline]) see(inView);
  send([...impressions(), { kind: "click", ...served }]);
}

/** Headlines behind the profile panel are not seen. */
export function cover(isCovered) {
  covered = isCovered;
  look();
}

export function unwatchAll() {
  send(impressions());
  unreported.clear();
  look();
}

document.addEventListener("visibilitychange", look);
