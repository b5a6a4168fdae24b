// Starts the front page.

import { request } from "./api.js";
import { byId, element, reporting } from "./dom.js";
import { reload } from "./feed.js";
import "./panel.js";

const SECTIONS = 9;
const nav = document.querySelector("nav");

function markSection() {
  for (const link of nav.children) {
    if (link.hash === location.hash) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
}

async function listSections() {
  const { topics } = await request("GET", "topics");
  const sections = topics.slice(0, SECTIONS).map(({ topic }) => topic);
  for (const section of sections.sort()) {
    nav.append(element("a", { href: `#${new URLSearchParams({ section })}` }, section));
  }
  markSection();
}

addEventListener("hashchange", () => {
  markSection();
  reload();
});
nav.addEventListener("click", (event) => {
  if (event.target.hash !== location.hash) return;
  event.preventDefault();
  reload();
});
byId("skip").addEventListener("click", () => byId("feed").focus());
byId("today").textContent = new Date().toLocaleDateString("en-GB", { dateStyle: "full" });

markSection();
reload();
reporting(listSections)();
