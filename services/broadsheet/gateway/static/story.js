// One article: its headline, its reason, and what the reader can do about it.

import { edit } from "./api.js";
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

function controls({ article_id, source }, topic, feed) {
  /** With `unwanted`, the reader keeps their place and those articles go; otherwise the feed starts again. */
  const control = (label, done, change, undoing, unwanted) =>
    button(label, async () => {
      await edit(change);
      await (unwanted ? feed.remove(unwanted) : feed.reload());
      announce(done, button("Undo", () => edit(undoing).then(feed.reload)));
    });
  const [topics, articles, sources] = [[topic], [article_id], [source]];
  return element(
    "div",
    { class: "buttons controls" },
    topic && control(`Follow ${topic}`, `You follow ${topic}.`, { follow: topics }, { reset: topics }),
    topic &&
      control(`Mute ${topic}`, `You have muted ${topic}.`, { mute: topics }, { reset: topics }, (other) =>
        [other.category, other.subcategory].includes(topic),
      ),
    control(
      "Hide article",
      "The article is hidden.",
      { hide_article_ids: articles },
      { unhide_article_ids: articles },
      (other) => other.article_id === article_id,
    ),
    source &&
      control(
        `Hide ${source}`,
        `${source} is hidden.`,
        { hide_sources: sources },
        { unhide_sources: sources },
        (other) => other.source === source,
      ),
    element("a", { class: "button", href: `#${new URLSearchParams({ related_to: article_id })}` }, "Related"),
  );
}
