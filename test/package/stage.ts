import { vi } from "vitest";

/**
 * A stage is for the fragment on `page` that has the text `having`. It sets up what the fragment takes for granted,
 * runs it, and checks what it did.
 */
export const stage = (page, having, play) => ({ page: `docs/${page}.md`, having, play });

/** Closing the client ends a loop that would go on for ever. */
export async function runUntil(client, running, happened) {
  await Promise.race([running, vi.waitFor(happened, { timeout: 60_000 })]);
  await client.close();
  await running;
  await happened();
}
