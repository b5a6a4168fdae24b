// The profile panel: edits, the what-if preview, and the reader's data.

import { call, edit } from "./api.js";
import { announce, button, byId, element, hush, note, reporting } from "./dom.js";
import { cover, unwatchAll } from "./events.js";
import { reload } from "./feed.js";
import { draw, topicsOf } from "./profile.js";

const panel = byId("panel");
const on = (id, type, action) => byId(id).addEventListener(type, reporting(action));
let order = []; // rows keep their places while the panel is open

async function refresh() {
  const profile = await call("GET", "profile");
  order = [...new Set([...order, ...topicsOf(profile)])];
  draw(profile, order, change);
  const choice = byId("supposed-topic");
  const chosen = choice.value;
  choice.replaceChildren(...order.map((topic) => new Option(topic, topic, false, topic === chosen)));
  byId("preview").replaceChildren();
}

async function change(what) {
  await edit(what);
  await Promise.all([refresh(), reload()]);
}

async function preview() {
  const supposed = { [byId("supposed-verb").value]: [byId("supposed-topic").value] };
  const before = await call("POST", "what-if", { edit: {} });
  const after = await call("POST", "what-if", { edit: supposed });
  const present = new Set(before.items.map((item) => item.article_id));
  const lines = after.items.map(({ article_id, title }) =>
    element("li", {}, title, !present.has(article_id) && element("b", { class: "label" }, " new")),
  );
  const adopt = button("Make it so", async () => {
    byId("suppose").focus();
    await change(supposed);
  });
  byId("preview").replaceChildren(
    note("Your feed would begin like this. Nothing has been stored."),
    element("ol", {}, ...lines),
    adopt,
  );
}

async function startOver(path, question, done) {
  if (!confirm(question)) return;
  await call("POST", path, {});
  unwatchAll(); // the old reader's pages must not be reported for the new one
  await reload();
  panel.close();
  announce(done);
}

on("open-panel", "click", async () => {
  order = [];
  await refresh();
  hush();
  cover(true);
  panel.append(byId("notice")); // all else is inert behind a modal dialog
  panel.showModal();
});
on("panel", "close", () => {
  document.body.append(byId("notice"));
  cover(false);
});
on("panel", "click", (event) => event.target === panel && event.offsetX < 0 && panel.close());
on("close-panel", "click", () => panel.close());
on("variety", "change", (event) => change({ diversity: event.target.valueAsNumber }));
on("suppose", "click", preview);
on("reset", "click", () =>
  startOver("profile/reset", "Forget your reading and your choices?", "Your feed has started afresh."),
);
on("erase", "click", () =>
  startOver("profile/erase", "Erase all that is known of you, for good?", "You are erased, and now a new reader."),
);
