export interface Page<Item> {
  /** It may hold fewer than `pageSize`, or none, without being the last. */
  items: Item[];
  /** The `pageToken` for the next page of the same request. Empty on the last page. */
  nextPageToken: string;
}

/** A list. A loop gets every item from the request's `pageToken` on, and a page is fetched only as the loop needs it. */
export interface Listing<Item> extends AsyncGenerator<Item, void> {
  /** Fetches only the page that the request names. */
  page(): Promise<Page<Item>>;
}

/** `fetchPage` lays `turn` over its request. For the first page that is empty. */
export function listing<Item>(
  fetchPage: (turn: { pageToken?: string }) => Promise<Page<Item>>,
): Listing<Item> {
  async function* items(): AsyncGenerator<Item, void> {
    for (let turn = {}; ; ) {
      const page = await fetchPage(turn);
      yield* page.items;
      if (!page.nextPageToken) return;
      turn = { pageToken: page.nextPageToken };
    }
  }
  return Object.assign(items(), { page: () => fetchPage({}) });
}
