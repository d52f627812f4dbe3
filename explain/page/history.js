// Draws a replayed trace over time.

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
function shape(tag, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  fill(element, children);
  return element;
}

/**
 * @param {string} caption
 * @param {number[]} peaks
 * @param {number} least The least value of the chart's top.
 * @param {number} seconds
 */
function chart(caption, peaks, least, seconds) {
  const top = Math.max(least, 1, ...peaks);
  const outline = peaks.map((peak) => `V${130 - 120 * peak / top}h${600 / peaks.length}`).join('');
  const picture = shape(
      'svg',
      {'viewBox': '0 0 650 150', 'role': 'img', 'aria-label': `${caption}, at most ${Math.max(...peaks)}`},
      shape('line', {x1: 44, x2: 644, y1: 10, y2: 10}), shape('line', {x1: 44, x2: 644, y1: 130, y2: 130}),
      shape('path', {d: `M44 130${outline}V130z`}),
      shape('text', {'x': 40, 'y': 14, 'text-anchor': 'end'}, count(top)),
      shape('text', {'x': 40, 'y': 134, 'text-anchor': 'end'}, '0'),
      shape('text', {x: 44, y: 146}, 'first arrival'),
      shape('text', {'x': 644, 'y': 146, 'text-anchor': 'end'}, roughSpan(seconds)));
  return el('figure', {}, el('figcaption', {}, caption), picture);
}

/**
 * @param {Model} model
 * @returns {Child[]}
 */
function historySection({history}) {
  if (!history) return [];
  const {allocated, waiting = [], gpus = 0, seconds = 0, figures = ''} = history;
  const charts = allocated ?
      [chart('GPUs allocated', allocated, gpus, seconds), chart('Jobs waiting', waiting, 0, seconds)] :
      [];
  return [
    el('h2', {}, 'Over time'), el('div', {class: 'charts'}, charts), el('figure', {}, el('pre', {}, figures))
  ];
}
