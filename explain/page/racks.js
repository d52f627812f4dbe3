// Draws the nodes by block and rack. A rack is one button, and the arrow keys move between racks.

// Above this, nodes are drawn small, and show their names on hovering and in their rack's list.
const MAX_NAMED_NODES = 400;
const MAX_NODES_IN_BUTTON = 64;
const HATCHING = 'repeating-linear-gradient(135deg, var(--ink) 0 1px, transparent 1px 5px)';

/** @type {string | undefined} The key of the one rack that the Tab key stops at. */
let currentRack;

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item, index: number) => string} keyOf
 */
function groupBy(items, keyOf) {
  /** @type {Map<string, Item[]>} */
  const groups = new Map();
  items.forEach((item, index) => {
    const key = keyOf(item, index);
    groups.get(key)?.push(item) ?? groups.set(key, [item]);
  });
  return groups;
}

/**
 * The colour follows from the name, so it stays across refreshes.
 * @param {Job | undefined} job
 */
function colourOf(job) {
  if (!job) return '#8b95a5';
  let hash = 0;
  for (const character of job.title) hash = (hash * 31 + character.charCodeAt(0)) % 65521;
  return `hsl(${hash * 137 % 360} 42% 60%)`;
}

/** @param {ClusterNode} node */
function useOf(node) {
  return `${count(node.used)} of ${count(node.capacity)} ${
      node.hasAccelerators ? node.resource ?? 'devices' : 'cpu'}`;
}

/** @param {ClusterNode['portions'][0]} portion */
function portionWords({held, amount}) {
  return `${count(amount)} ${held ? 'reserved for' : 'used by'} `;
}

/**
 * @param {ClusterNode} node
 * @param {boolean} isNamed
 */
function nodeCell(node, isNamed) {
  const stops = [];
  let left = 0;
  for (const {job, amount} of node.portions.filter((each) => !each.held)) {
    const right = Math.min(100, left + 100 * amount / (node.capacity || 1));
    stops.push(`${colourOf(job)} ${left}% ${right}%`);
    left = right;
  }
  const layers = [`linear-gradient(90deg, ${[...stops, `transparent ${left}% 100%`].join()})`];
  if (node.portions.some((each) => each.held)) layers.unshift(HATCHING);
  const letters = node.marks.map((mark) => mark.letter).join('');
  const bar =
      el('span', {class: 'bar'}, letters !== '' && el('b', {}, isNamed ? letters : letters.slice(0, 2)));
  if (!node.outage) bar.style.backgroundImage = layers.join();
  const users = node.portions.map((each) => portionWords(each) + (each.job?.title ?? 'other pods'));
  const classes =
      ['node', !node.hasAccelerators && 'cpu', node.outage && 'down', node.cordoned && 'cordoned'];
  const title = [`${node.name || 'A node'}: ${node.state}`, useOf(node), ...users].join('\n');
  return el('span', {class: classes.filter(Boolean).join(' '), title}, bar, isNamed && node.name);
}

/**
 * @param {string} title
 * @param {ClusterNode[]} nodes
 */
function openNodes(title, nodes) {
  const rows = nodes.map((node) => {
    const users = node.portions.map(
        (each) => el('div', {}, portionWords(each), each.job ? jobLink(each.job, 'node') : 'other pods'));
    return [node.name || '(hidden)', useOf(node), node.state, el('div', {}, users)];
  });
  openDetails(title, [table(['Node', 'In use', 'State', 'Jobs'], rows)]);
}

/** @param {ClusterNode[]} nodes */
function summaryOf(nodes) {
  const up = nodes.filter((node) => node.hasAccelerators && !node.outage);
  const used = up.reduce((sum, node) => sum + node.used, 0);
  const capacity = up.reduce((sum, node) => sum + node.capacity, 0);
  const marked =
      Object.entries({X: 'dead', C: 'cordoned', R: 'reserved', M: 'with maintenance'}).map(([
                                                                                             letter, words
                                                                                           ]) => {
        const found = nodes.filter((node) => node.marks.some((mark) => mark.letter === letter)).length;
        return found > 0 && `${count(found)} ${words}`;
      });
  const use = capacity > 0 && `${count(used)} of ${count(capacity)} GPUs in use`;
  return [counted(nodes.length, 'node'), use, ...marked].filter(Boolean).join(', ');
}

/**
 * @param {string} key
 * @param {ClusterNode[]} nodes
 * @param {Set<ClusterNode>} matching
 * @param {boolean} isNamed
 */
function rackButton(key, nodes, matching, isNamed) {
  const title = nodes[0].path.join(' / ') || 'Nodes';
  const cells = nodes.map((node) => {
    const cell = nodeCell(node, isNamed);
    cell.classList.toggle('other', !matching.has(node));
    return cell;
  });
  const rack = button(
      `rack ${key}`, 'rack card', () => openNodes(title, nodes), el('span', {}, nodes[0].path.at(-1) ?? ''),
      el('span', {class: 'nodes'}, cells));
  rack.setAttribute('aria-label', `${title}: ${summaryOf(nodes)}`);
  rack.tabIndex = -1;
  return rack;
}

function legend() {
  /** @type {[string, WireNode][]} */
  const samples = [
    ['free', {}],
    ['half in use', {portions: [{amount: 1}]}],
    ['dead', {outage: 'unreachable'}],
    ['cordoned', {cordoned: true}],
    ['reserved', {portions: [{amount: 2, held: true}]}],
    ['maintenance', {maintenanceEnd: 1}],
    ['no accelerators', {hasAccelerators: false}],
  ];
  return el('div', {class: 'legend note'}, samples.map(([words, wire]) => {
    const cell = nodeCell(readNode({capacity: 2, hasAccelerators: true, ...wire}, []), false);
    cell.removeAttribute('title');
    return el('span', {}, cell, words);
  }));
}

/**
 * @param {Model} model
 * @param {Matcher} matches
 * @returns {Child[]}
 */
function racksSection({nodes}, matches) {
  if (nodes.length === 0) return [];
  const isNamed = nodes.length <= MAX_NAMED_NODES;
  byId('racks').classList.toggle('large', !isNamed);
  const matching = new Set(nodes.filter((node) => matches(node.words)));
  /** @type {HTMLElement[]} */
  const buttons = [];
  /** @param {ClusterNode} node */
  const blockOf = ({path}) => path.length === 0 ? 'In no domain' : path.slice(0, -1).join(' / ') || 'Domains';
  const blocks = [...groupBy(nodes, blockOf)].map(([name, inBlock]) => {
    const racks = [...groupBy(inBlock, (node) => node.path.join('/'))].flatMap(([path, inRack]) => {
      return [...groupBy(inRack, (_, index) => `${path} ${Math.floor(index / MAX_NODES_IN_BUTTON)}`)];
    });
    const shown = racks.filter(([, each]) => each.some((node) => matching.has(node)))
                      .map(([key, each]) => rackButton(key, each, matching, isNamed));
    buttons.push(...shown);
    const title = el('h3', {}, name, ' ', el('small', {}, summaryOf(inBlock)));
    return shown.length > 0 && el('div', {class: 'block'}, title, el('div', {class: 'racks'}, shown));
  });
  const stop = buttons.find((rack) => rack.dataset.key === currentRack) ?? buttons[0];
  if (stop) stop.tabIndex = 0;
  return [heading('Nodes', matching.size, nodes.length), legend(), ...blocks];
}

/** @param {KeyboardEvent} event */
function moveAmongRacks(event) {
  const racks = /** @type {HTMLElement[]} */ ([...byId('racks').querySelectorAll('.rack')]);
  const at = racks.findIndex((rack) => rack === event.target);
  /** @type {Record<string, number | undefined>} */
  const targets = {
    ArrowRight: at + 1,
    ArrowDown: at + 1,
    ArrowLeft: at - 1,
    ArrowUp: at - 1,
    Home: 0,
    End: racks.length - 1
  };
  const next = racks[targets[event.key] ?? -1];
  if (at < 0 || !next || event.altKey || event.metaKey) return;
  event.preventDefault();
  for (const rack of racks) rack.tabIndex = rack === next ? 0 : -1;
  currentRack = next.dataset.key;
  next.focus();
}
