// Brings an element into view, and gives a point at which the mouse hits it.
(/** @type {string} */ selector) => {
  const element = document.querySelector(selector);
  if (!element) throw new Error(`no element matches ${selector}`);
  element.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });
  const { left, top, width, height } = element.getClientRects()[0] ?? element.getBoundingClientRect();
  // A long line may run out of its pane, so points nearer its start are tried too.
  const points = [2, 8, 32, 128].map((part) => [left + width / part, top + height / 2]);
  const point = points.find(([x, y]) => element.contains(document.elementFromPoint(x, y)));
  if (!point) throw new Error(`${selector} is hidden or covered`);
  return point;
}
