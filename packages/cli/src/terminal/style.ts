import { styleText } from "node:util";

export type Style = Parameters<typeof styleText>[0];

export function paint(style: Style, text: string): string {
  return text && styleText(style, text, { stream: process.stdout });
}
