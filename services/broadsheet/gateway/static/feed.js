// The endless feed. The address's fragment names the list, as in #order=latest or #section=sport.

import { call } from "./api.js";
import { byId, element, hush } from "./dom.js";
import { unwatchAll } from "./events.js";
import { story } from "./story.js";

const PAGE_SIZE = 12; // fills rows of one, two or three
const LIST_FIELDS = ["order", "section", "related_to"];

const main = byId("feed");
const foot = byId("more");
const [moreButton, status] = foot.children;
const items = new WeakMap(); // card -> item
let edition = 0; // an answer to an earlier one is dropped
let next = null; // the request for the next page, or null while one is loading and at the end

const nearEnd = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && more(), {
  rootMargin: "0px 0px 400px 0px",
});

async function load(page) {
  const mine = edition;
  next = null;
  nearEnd.disconnect();
  main.setAttribute("aria-busy", true);
  const answer = await call("POST", "feed", page).catch((error) => ({ error }));
  if (mine !== edition) return;
  main.removeAttribute("aria-busy");
  if (!page.page_token) {
    unwatchAll();
    main.replaceChildren();
    scrollTo(0, 0);
  }
  if (answer.error) {
    next = page;
    status.textContent = `The news could not be loaded: ${answer.error.message}`;
  } else {
    show(answer, page);
    next = answer.next_page_token ? { ...page, page_token: answer.next_page_token } : null;
    status.textContent = next ? "" : main.querySelector("article") ? "That is all for now." : "No news here yet.";
    if (next) nearEnd.observe(foot);
  }
  moreButton.hidden = !next;
}

function show(answer, page) {
  const cards = answer.items.map((item) => {
    const card = story(item, answer.rank_id, page, { reload, remove });
    items.set(card, item);
    return card;
  });
  main.append(element("div", { class: "page" }, ...cards));
}

function more() {
  if (next) load(next);
}

export async function reload() {
  edition += 1;
  hush();
  const list = [...new URLSearchParams(location.hash.slice(1))].filter(([name]) => LIST_FIELDS.includes(name));
  await load({ ...Object.fromEntries(list), page_size: PAGE_SIZE });
  if (document.activeElement === document.body && edition > 1) main.focus({ preventScroll: true });
}

/** Takes articles off the page, and passes the focus to the next one that stays. */
function remove(unwanted) {
  const cards = [...main.querySelectorAll("article")];
  const place = cards.findIndex((card) => card.contains(document.activeElement));
  for (const card of cards) if (unwanted(items.get(card))) card.remove();
  const heir = cards.slice(Math.max(place, 0)).find((card) => card.isConnected);
  (heir?.querySelector("h2 > *") ?? main).focus({ preventScroll: true });
}

moreButton.addEventListener("click", more);
