export const SHOP = "/home/ann/work/shop";

/** Changes one project's plan as its agents would. */
export function planOf(fleet, project = SHOP) {
  const as = (paneId) => ({ project, paneId, persona: paneId });
  return {
    link: `${fleet.link}&view=tasks`,
    linkTo: (task) => `${fleet.link}&${new URLSearchParams({ view: "tasks", project, task })}`,
    add: (...tasks) => fleet.call("addTasks", { ...as("lead"), tasks }),
    take: (paneId, id) => fleet.call("takeTask", { ...as(paneId), id, unseenMs: 0 }),
    update: (paneId, id, state, more) => fleet.call("updateTask", { ...as(paneId), id, state, ...more }),
    get: async (id) => (await fleet.call("listTasks", { project, ids: [id] }).next()).value,
    count: () => fleet.call("countTasks", { project }),
  };
}

export const rowOf = (page, id) =>
  page.locator(".task", { has: page.locator(".task-name code").getByText(id, { exact: true }) });
export const idsShown = (page) => page.locator(".task-name code").allTextContents();
export const press = (place, name) => place.getByRole("button", { name, exact: true }).click();
export const dialogOf = (page) => page.getByRole("dialog");
export const sheetOf = (page) => page.locator(".task-sheet");
export const field = (page, label) => dialogOf(page).getByLabel(label, { exact: true });

export async function confirm(page, label) {
  await press(dialogOf(page), label);
  await dialogOf(page).waitFor({ state: "detached" });
}
