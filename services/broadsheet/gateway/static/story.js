// One article: its headline, its reason, and what the reader can do about it.

import { edit } from "./api.js";
import { controls } from "./controls.js";
import { announce, button, element, note } from "./dom.js";
import { clicked, watch } from "./events.js";
import { reason } from "./reason.js";

const AGES = [["day", 86400], ["hour", 3600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en");

function age(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, length] = AGES.find(([, least]) => seconds >= least) ?? [];
  return unit ? relative.format(-Math.floor(seconds / length), unit) : "just now";
}

/** `feed` offers `reload()` and `remove(test)`. */
export function story(item, rank_id, page, feed) {
  const served = { rank_id, article_id: item.article_id };
  const topic = item.subcategory || item.category;
  const kicker = element(
    "p",
    { class: "kicker" },
    topic && element("span", { class: "label" }, topic),
    note([item.source, item.publish_time && age(item.publish_time)].filter(Boolean).join(" · "), "span"),
  );
  // The gateway has emptied every URL that is not http or https.
  const opener = item.url
    ? element("a", { href: item.url, rel: "noreferrer" }, item.title)
    : element("button", { "aria-expanded": false }, item.title);
  const headline = element("h2", {}, opener);
  const standfirst = item.summary
    ? element("p", { class: "standfirst brief" }, item.summary)
    : element("p", { class: "standfirst" }, element("i", {}, "This article has only a headline."));
  standfirst.hidden = !(item.url && item.summary);

  async function change(without) {
    await edit(without);
    await feed.reload();
    announce("Your profile has changed, and your feed with it.");
  }

  const why = reason(item, served, page, change, () => controls(item, topic, feed));
  const card = element("article", { class: "story" }, kicker, headline, standfirst, why);

  function read() {
    if (card.classList.contains("read")) return;
    card.classList.add("read");
    clicked(headline, served);
    announce("What you read shapes your feed.", button("Refresh", feed.reload));
  }

  opener.addEventListener("auxclick", (event) => item.url && event.button === 1 && read());
  opener.addEventListener("click", () => {
    read();
    if (item.url) return;
    standfirst.classList.remove("brief");
    standfirst.hidden = !standfirst.hidden;
    opener.setAttribute("aria-expanded", !standfirst.hidden);
  });
  watch(headline, served);
  return card;
}
