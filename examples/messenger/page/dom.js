export const $ = (selector) => document.querySelector(selector);

/** Strings among the children become text, never markup. Children that are false or empty are left out. */
export function h(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export const button = (label, action, properties) =>
  h("button", { type: "button", onclick: attempt(action), ...properties }, label);

/** Replaces only the rows that differ, by their ids, so that the focus, a selection and a screen reader keep their place. */
export function showRows(list, rows) {
  const focused = list.contains(document.activeElement) && document.activeElement;
  const ids = new Set(rows.map(({ id }) => id));
  for (const old of [...list.children]) if (!ids.has(old.id)) old.remove();
  rows.forEach((row, at) => {
    const old = document.getElementById(row.id);
    if (old === list.children[at] && old.isEqualNode(row)) return;
    old?.remove();
    list.insertBefore(row, list.children[at] ?? null);
  });
  if (focused && !focused.isConnected) (document.getElementById(focused.id) ?? $("#text")).focus();
}

/** An event handler that shows its failure, in the open dialog if there is one. */
export const attempt = (action) => async (event) => {
  event.preventDefault();
  const notice = $("dialog[open] [role=alert]") ?? $("#failure");
  notice.textContent = "";
  try {
    await action(event);
  } catch (error) {
    notice.textContent = error.message;
  }
};
