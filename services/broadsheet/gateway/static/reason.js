// The reason under a headline, which opens into the diagram and the counterfactual.

import { call, request } from "./api.js";
import { button, element, note, percent, quoted } from "./dom.js";

const BASES = {
  description: ["A description", "this reason tells what the recommender did."],
  justification: ["A justification", "this reason is true of the article, but need not be why it was chosen."],
};
const INKS = { light: "#1c1a17", dark: "#ece7dc" };

/** `page` is the request that gave the article; `change` stores an edit; `controls` go at the foot. */
export function reason(item, served, page, change, controls) {
  const text = item.explanation?.text ?? "No reason is available just now.";
  const summary = element("summary", { class: "note" }, text, " ", element("b", {}, "Why this?"));
  const details = element("details", { class: "reason", name: "reason" }, summary);
  const drawing = element("div");
  details.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    details.open = false;
    summary.focus();
  });
  details.addEventListener("toggle", async () => {
    details.classList.toggle("right", details.getBoundingClientRect().left > innerWidth / 2);
    if (!details.open || drawing.querySelector("img")) return;
    if (!drawing.isConnected) {
      const parts = [basis(item.explanation), drawing, counterfactual(item, page, change), controls()];
      details.append(element("div", { class: "why" }, ...parts));
    }
    await fill(drawing, () => diagram(served));
  });
  return details;
}

async function fill(place, make) {
  place.replaceChildren(note("Working it out…"));
  place.replaceChildren(...(await make().catch((error) => [note(`No answer: ${error.message}`)])));
}

function basis(explanation) {
  const [name, meaning] = BASES[explanation?.basis] ?? [];
  return name && element("p", {}, element("b", {}, name), `: ${meaning}`);
}

async function diagram(served) {
  const query = new URLSearchParams({ ...served, style: "shapley_diagram" });
  const { explanation } = await request("GET", `why?${query}`);
  if (!explanation.diagram) return [note("Its score did not decide its place, so there is no diagram.")];
  // An image can run no script and load nothing, but inherits no colour either.
  const inked = (ink) =>
    `data:image/svg+xml,${encodeURIComponent(explanation.diagram.replace("<svg", `<svg color="${ink}"`))}`;
  const causes = explanation.contributions.filter(({ share }) => Math.abs(share) >= 0.005);
  const alt = `What made its score. ${causes.map(({ label, share }) => `${label}: ${percent(share)}`).join("; ")}`;
  const picture = element(
    "picture",
    {},
    element("source", { media: "(prefers-color-scheme: dark)", srcset: inked(INKS.dark) }),
    element("img", { src: inked(INKS.light), alt }),
  );
  const meaning = "A percentage is a share of all that raised this article’s score.";
  return [
    element("figure", { tabindex: 0, "aria-label": "Diagram" }, picture),
    note(explanation.estimated ? `${meaning} These are estimates.` : meaning),
  ];
}

function counterfactual(item, page, change) {
  const place = element("div", { tabindex: -1, "aria-live": "polite" });
  const ask = button("What would take it off this page?", async () => {
    place.focus();
    await fill(place, answer);
  });

  async function answer() {
    const found = await call("POST", "counterfactual", { article_id: item.article_id, page });
    if (!found.on_page) return ["Your feed has moved on: ranked now, this page no longer holds it."];
    if (!found.found) return ["No few clicks or topics of yours would take it off this page."];
    const steps = [
      ...found.clicks.map((article) => `your reading of ${quoted(article)}`),
      ...found.topics.map((topic) => `your interest in ${topic}`),
    ];
    const without = { forget_click_ids: found.clicks.map((article) => article.article_id), drop: found.topics };
    return [
      element("p", {}, "It would not be on this page without:"),
      element("ul", {}, ...steps.map((step) => element("li", {}, step))),
      button("Take that out of my profile", () => change(without)),
    ];
  }

  place.append(ask);
  return place;
}

// A reason that lies over other stories closes once the reader turns elsewhere.
for (const type of ["pointerdown", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    const why = document.querySelector(".reason[open] > .why");
    if (!why || getComputedStyle(why).position !== "absolute") return;
    if (!why.parentElement.contains(target)) why.parentElement.open = false;
  });
}
