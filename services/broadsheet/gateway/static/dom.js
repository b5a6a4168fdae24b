// Builds elements. Strings become text nodes, so nothing from the catalogue is ever parsed as HTML.

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(share * 100)}%`;
export const capitalised = (name) => name.charAt(0).toUpperCase() + name.slice(1);
export const quoted = (article) => (article.title ? `“${article.title}”` : "an article that is no longer available");

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

export const note = (text, tag = "p") => element(tag, { class: "note" }, text);

export function button(label, action, attributes = {}) {
  const node = element("button", { class: "button", ...attributes }, label);
  node.addEventListener("click", reporting(action));
  return node;
}

/** Shows a message at the foot of the window until the next one, with any buttons. */
export function announce(message, ...buttons) {
  const notice = byId("notice");
  const dismiss = button("×", hush, { class: "", "aria-label": "Dismiss" });
  notice.replaceChildren(element("span", {}, message), ...buttons, dismiss);
}

export function hush() {
  byId("notice").replaceChildren();
}

/** Wraps a handler so that the reader hears of its failure. */
export function reporting(action) {
  return async (...given) => {
    try {
      await action(...given);
    } catch (error) {
      announce(`That did not work: ${error.message}`);
    }
  };
}
