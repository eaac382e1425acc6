// Clicks and keys that were not meant. The focus follows the game, so a key may land on anything.
const root = document.documentElement.classList;

/** The focus is shown only while the person uses the keyboard. */
export const usesKeys = () => root.contains("by-keys");

export const isPress = ({ key }) => key === "Enter" || key === " ";

/** The second half of a double click may land on something else. */
export const once = (action) => ({ detail }) => detail < 2 && action();

/** A key that is held down presses nothing more. One on a card whose focus was hidden only shows it. */
function screenKey(event) {
  const isBlind = !usesKeys() && event.target.closest(".cards, .tray");
  root.add("by-keys");
  if (!isPress(event) || !(event.repeat || isBlind)) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("keydown", screenKey, { capture: true });
addEventListener("pointerdown", () => root.remove("by-keys"), { capture: true });
