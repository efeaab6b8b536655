import { createContext } from "preact";
import type { Bookmark } from "./bookmark.js";

/** What the posts of one list have in common. */
export interface Listing {
  readonly bookmark?: Bookmark;
  /** What was searched for. Its words are marked, and links to the posts carry it on. */
  readonly search: string;
  /** The post that a link led to. */
  readonly landed?: number;
}

export const InListing = createContext<Listing>({ search: "" });
