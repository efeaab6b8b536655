// The open room and thread are in the address, so they outlast a reload.

export const linkTo = (place) => `#${new URLSearchParams(place)}`;

export function place() {
  const hash = new URLSearchParams(location.hash.slice(1));
  return { room: hash.get("room"), thread: Number(hash.get("thread")) };
}
