const [WIDTH, BAR_X, BAR_WIDTH_MAX, LINE] = [720, 170, 450, 20];
const COLOURS = { ours: "#1f6feb", theirs: "#9aa4af", text: "#1f2328" };

/** Bars for each work, scaled to its fastest contender, as SVG. */
export function chart(works) {
  const shapes = [];
  let y = 10;
  for (const { title, contenders } of works) {
    y += LINE;
    shapes.push(`<text x="16" y="${y}" font-weight="bold">${title}</text>`);
    const fastest = Math.max(...contenders.map(({ perSecond }) => perSecond));
    for (const [index, { name, perSecond }] of contenders.entries()) {
      const width = Math.max(1, Math.round((BAR_WIDTH_MAX * perSecond) / fastest));
      y += LINE;
      shapes.push(
        `<text x="${BAR_X - 8}" y="${y}" text-anchor="end">${name}</text>`,
        `<rect x="${BAR_X}" y="${y - 12}" width="${width}" height="15" fill="${index === 0 ? COLOURS.ours : COLOURS.theirs}"/>`,
        `<text x="${BAR_X + width + 6}" y="${y}">${Math.round(perSecond).toLocaleString("en")}/s</text>`,
      );
    }
    y += LINE / 2;
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y + 10}" font-family="sans-serif" font-size="13" fill="${COLOURS.text}">`,
    "<title>Messages per second, Postroom beside its peers</title>",
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...shapes,
    "</svg>\n",
  ].join("\n");
}
