import { styleText } from "node:util";

export type Style = Parameters<typeof styleText>[0];

export function paint(style: Style, text: string): string {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  const wanted = FORCE_COLOR ? FORCE_COLOR !== "0" : process.stdout.isTTY && TERM !== "dumb";
  return wanted && !NO_COLOR && text ? styleText(style, text, { validateStream: false }) : text;
}
