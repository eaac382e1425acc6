// The panel beside the table. On a small screen it is a drawer, which lies over the table when open.
import { byId } from "./table.js";

const tabs = () => [...document.getElementsByName("panel")];

export const isDrawerOpen = () => byId("game").classList.contains("drawer-open") && byId("close").checkVisibility();
export const closeDrawer = () => byId("game").classList.remove("drawer-open");

export function showPanel(name, { opensDrawer } = {}) {
  for (const tab of tabs()) {
    tab.checked = tab.value === name;
    byId(tab.value).hidden = !tab.checked;
  }
  byId(name).scrollTop = 0;
  if (opensDrawer) byId("game").classList.add("drawer-open");
}

for (const tab of tabs()) {
  tab.onclick = () => (isDrawerOpen() && !byId(tab.value).hidden ? closeDrawer() : showPanel(tab.value, { opensDrawer: true }));
}
byId("close").onclick = closeDrawer;
// While the drawer is open the felt takes no clicks, so they come here and play nothing.
byId("stage").onclick = ({ target }) => target === byId("stage") && closeDrawer();
