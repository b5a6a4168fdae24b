// Draws a profile into the panel. `change` stores an edit and draws again.

import { button, byId, capitalised, element, note, percent } from "./dom.js";

export const VERBS = ["follow", "drop", "mute"];
const UNAVAILABLE = "An article that is no longer available";

const weights = (topics) => new Map(topics.map(({ topic, weight }) => [topic, weight]));
const row = (...children) => element("li", { class: "row" }, ...children);

/** The reader's own topics first, then every other category. */
export function topicsOf(profile) {
  const chosen = VERBS.flatMap((verb) => profile[verb]);
  return [...new Set([...weights(profile.topics).keys(), ...chosen, ...weights(profile.everyone).keys()])];
}

export function draw(profile, order, change) {
  const action = (label, subject, edit) =>
    row(
      element("span", {}, subject),
      button(label, () => change(edit), { "aria-label": `${label} ${subject}` }),
    );
  const read = profile.history.map(({ article_id, title }) =>
    action("Forget", title || UNAVAILABLE, { forget_click_ids: [article_id] }),
  );
  const hidden = [
    ...profile.hidden_sources.map((source) => action("Unhide", source, { unhide_sources: [source] })),
    ...profile.hidden_articles.map(({ article_id, title }) =>
      action("Unhide", title || UNAVAILABLE, { unhide_article_ids: [article_id] }),
    ),
  ];
  list("topics", order.map((topic) => topicRow(topic, profile, change)), "There are no topics yet.");
  list("history", read.reverse(), "Nothing yet.");
  list("hidden", hidden, "Nothing is hidden.");
  byId("mix").replaceChildren(...mixRows(weights(profile.mix), weights(profile.everyone)));
  byId("variety").value = profile.diversity ?? 0.5;
}

/** The focus stays on the same button, or in the list if that button has gone. */
function list(id, rows, otherwise) {
  const place = byId(id);
  const focused = place.contains(document.activeElement) && document.activeElement.getAttribute("aria-label");
  place.replaceChildren(...(rows.length ? rows : [note(otherwise, "li")]));
  if (!focused) return;
  const buttons = [...place.querySelectorAll("button")];
  (buttons.find((other) => other.getAttribute("aria-label") === focused) ?? place).focus({ preventScroll: true });
}

function topicRow(topic, profile, change) {
  const toggles = VERBS.map((verb) => {
    const pressed = profile[verb].includes(topic);
    return button(capitalised(verb), () => change({ [pressed ? "reset" : verb]: [topic] }), {
      "aria-pressed": pressed,
      "aria-label": `${capitalised(verb)} ${topic}`,
    });
  });
  const share = !profile.follow.includes(topic) && weights(profile.topics).get(topic);
  return row(
    element("span", {}, capitalised(topic), " ", share && note(percent(share), "span")),
    element("span", { class: "buttons" }, ...toggles),
  );
}

function mixRows(own, everyone) {
  const cell = (share = 0) => {
    const bar = element("span", { class: "bar" });
    bar.style.setProperty("--share", share);
    return element("td", {}, bar, percent(share));
  };
  return [...new Set([...own.keys(), ...everyone.keys()])].map((topic) => {
    const name = element("th", { scope: "row" }, capitalised(topic));
    return element("tr", {}, name, cell(own.get(topic)), cell(everyone.get(topic)));
  });
}
