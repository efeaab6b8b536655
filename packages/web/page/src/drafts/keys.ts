/** The key code of every key that an input method has taken. */
const IME_KEY_CODE = 229;

/** Safari ends a composition before the key that ended it, so there only the key code tells. */
export function isComposing(event: KeyboardEvent): boolean {
  return event.isComposing || event.keyCode === IME_KEY_CODE;
}

export function isSendKey(event: KeyboardEvent): boolean {
  if (event.key !== "Enter" || isComposing(event)) return false;
  // A touch keyboard has no Shift+Enter, so there Enter starts a new line.
  return event.ctrlKey || event.metaKey || !(event.shiftKey || matchMedia("(pointer: coarse)").matches);
}
