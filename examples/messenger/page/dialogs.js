// Starting a conversation, and the user's devices and data.

import { call, device, post, user } from "./api.js";
import { $, attempt, button, h } from "./dom.js";
import { linkTo } from "./place.js";

for (const close of document.querySelectorAll(".close"))
  close.onclick = () => close.closest("dialog").close();

function open(dialog) {
  dialog.querySelector("[role=alert]").textContent = "";
  dialog.showModal();
}

$("#open-start").onclick = () => open($("#start"));
$("#start").onsubmit = attempt(async ({ target: form }) => {
  const { title, people, keepDays, assistant, work } = Object.fromEntries(new FormData(form));
  const members = [...(people.match(/[^\s,@]+/g) ?? []), ...(assistant ? ["assistant"] : [])];
  location.hash = linkTo(await call("start", { title, members, work, keepDays: Number(keepDays) }));
  $("#start").close();
  form.reset();
});

async function showDevices() {
  const signOut = (name) => call("signOut", { device: name }).then(showDevices);
  const rows = (await call("devices")).items.map(({ name }) =>
    h(
      "li",
      {},
      h("bdi", {}, name),
      name === device ? h("small", {}, "this one") : button("Forget", () => signOut(name)),
    ),
  );
  $("#devices").replaceChildren(...rows);
}

Object.assign($("#open-account"), { textContent: user, hidden: !user });
$("#open-account").onclick = attempt(() => showDevices().then(() => open($("#account"))));
$("#export").onclick = attempt(async () => {
  const href = URL.createObjectURL(new Blob([await (await post("export")).blob()]));
  h("a", { href, download: "my-data.jsonl" }).click();
  URL.revokeObjectURL(href);
});
