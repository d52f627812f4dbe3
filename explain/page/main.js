// Puts the sections together, and keeps them current.

const REFRESH_MS = 5000;
// A large overview costs the scheduler and the API server more, so it is fetched less often.
const LARGE_REFRESH_MS = 15000;
const LARGE_MODEL = 2000;

let model = readOverview(JSON.parse(byId('data').textContent ?? ''));
const filterField = /** @type {HTMLInputElement} */ (byId('filter'));
const refreshField = /** @type {HTMLInputElement} */ (byId('refreshes'));

// A page that was saved to a file has nobody to ask.
function isLive() {
  return Boolean(model.live) && location.protocol.startsWith('http');
}

/** @param {string} query */
async function ask(query) {
  const reply = await fetch(`${location.pathname}?${query}`, {cache: 'no-store'});
  const text = await reply.text();
  if (!reply.ok) throw new Error(text.trim());
  return text;
}

/**
 * @param {Model} model
 * @returns {Child[]}
 */
function totalsSection({jobs, nodes, totals = {}, caveats = []}) {
  const {all = 0, used = 0, idle = 0, reserved = 0, stranded = 0, down = 0} = totals;
  /**
   * @param {number | string} figure
   * @param {string} words
   */
  const total = (figure, words) => {
    return el(
        'div', {class: 'card'},
        el('b', {}, typeof figure === 'number' ? count(Math.round(figure * 10) / 10) : figure), words);
  };
  const waiting = jobs.filter((job) => job.waits).length;
  const devices = [
    total(`${count(used)} of ${count(all)}`, 'GPUs in use'),
    total(idle, 'idle'),
    total(reserved, 'idle and reserved'),
    total(stranded, 'idle and stranded'),
    down > 0 && total(down, 'on dead nodes'),
  ];
  return [
    el('div', {class: 'totals'}, total(waiting, 'jobs waiting'), total(jobs.length - waiting, 'jobs running'),
       nodes.length > 0 && total(nodes.length, 'nodes'), all > 0 && devices),
    ...caveats.map((caveat) => el('p', {class: 'note'}, caveat)),
  ];
}

/** @param {string | undefined} key */
function focusOn(key) {
  const found = key === undefined ? null : document.querySelector(`main [data-key="${CSS.escape(key)}"]`);
  if (found instanceof HTMLElement) found.focus({preventScroll: true});
}

function draw() {
  const focused =
      document.activeElement instanceof HTMLElement ? document.activeElement.dataset.key : undefined;
  const matches = matcherFor(filterField.value);
  const sections = {
    totals: totalsSection,
    history: historySection,
    queue: queueSection,
    teams: teamsSection,
    plan: planSection,
    racks: racksSection,
    running: runningSection,
  };
  for (const [id, section] of Object.entries(sections)) {
    const left = byId(id).querySelector('.table')?.scrollLeft;
    fill(byId(id), section(model, matches));
    if (left) byId(id).querySelector('.table')?.scrollTo({left});
  }
  for (const link of document.querySelectorAll('a')) link.hidden = !byId(link.hash.slice(1)).firstChild;
  byId('time').textContent = `as of ${
      new Date(model.time * 1000).toLocaleString('en-GB', {dateStyle: 'medium', timeStyle: 'long'})}`;
  focusOn(focused);
}

/** @param {string} words */
function filterBy(words) {
  /** @type {HTMLDialogElement} */ (byId('details')).close();
  filterField.value = words;
  filterField.focus();
  draw();
}

function refreshLater() {
  setTimeout(refresh, model.jobs.length + model.nodes.length > LARGE_MODEL ? LARGE_REFRESH_MS : REFRESH_MS);
}

async function refresh() {
  // An open dialog returns the focus to its button, which must still be there then.
  const isWanted = () => refreshField.checked && !document.hidden && !byId('details').hasAttribute('open');
  try {
    const overview = isWanted() ? JSON.parse(await ask('overview')) : undefined;
    if (overview && isWanted()) {
      model = readOverview(overview);
      byId('error').textContent = '';
      draw();
    }
  } catch (error) {
    byId('error').textContent = `This page is out of date: ${error instanceof Error ? error.message : error}`;
  }
  refreshLater();
}

byId('title').textContent =
    [model.title, model.namespace && `namespace ${model.namespace}`].filter(Boolean).join(', ');
byId('refresh').hidden = !isLive();
byId('racks').addEventListener('keydown', moveAmongRacks);
let typing = 0;
filterField.addEventListener('input', () => {
  clearTimeout(typing);
  typing = setTimeout(draw, 120);
});
document.addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target === filterField || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  filterField.focus();
});
draw();
if (isLive()) refreshLater();
