// What a reader can do about one article, each with its undoing.

import { call, edit } from "./api.js";
import { announce, button, element } from "./dom.js";
import { VERBS } from "./profile.js";

export function controls({ article_id, source }, topic, feed) {
  /** With `unwanted`, the reader keeps their place and those articles go; otherwise the feed starts again. */
  async function apply(done, change, undoing, unwanted) {
    await edit(change);
    await (unwanted ? feed.remove(unwanted) : feed.reload());
    announce(done, button("Undo", () => edit(undoing).then(feed.reload)));
  }

  async function choose(verb, done, unwanted) {
    const profile = await call("GET", "profile");
    const before = VERBS.find((each) => profile[each].includes(topic)) ?? "reset";
    await apply(done, { [verb]: [topic] }, { [before]: [topic] }, unwanted);
  }

  const hide = (field, value, done, unwanted) =>
    apply(done, { [`hide_${field}`]: [value] }, { [`unhide_${field}`]: [value] }, unwanted);
  const inTopic = (other) => [other.category, other.subcategory].includes(topic);
  const isThis = (other) => other.article_id === article_id;
  const fromSource = (other) => other.source === source;

  return element(
    "div",
    { class: "buttons controls" },
    topic && button(`Follow ${topic}`, () => choose("follow", `You follow ${topic}.`)),
    topic && button(`Mute ${topic}`, () => choose("mute", `You have muted ${topic}.`, inTopic)),
    button("Hide article", () => hide("article_ids", article_id, "The article is hidden.", isThis)),
    source && button(`Hide ${source}`, () => hide("sources", source, `${source} is hidden.`, fromSource)),
    element("a", { class: "button", href: `#${new URLSearchParams({ related_to: article_id })}` }, "Related"),
  );
}
