// Draws each team's use against its guarantee and its fair share.

/**
 * @param {WireShare} share
 * @param {number | string} amount A string is "Infinity".
 */
function amountOf(share, amount = 0) {
  if (!Number.isFinite(Number(amount))) return '-';
  const isBytes = /^(memory|ephemeral-storage|hugepages-.*)$/.test(share.name) && amount !== 0;
  return isBytes ? `${count(Number(amount) / 2 ** 30)}Gi` : count(Number(amount));
}

/**
 * @param {WireShare} share
 * @param {number} top The amount at the right edge.
 */
function shareBar(share, top) {
  /** @param {number | string} amount */
  const percent = (amount = 0) => `${Math.min(100, 100 * Number(amount) / top)}%`;
  return el(
      'div', {'class': 'track share', 'aria-hidden': 'true'},
      el('div', {class: 'used', style: `width:${percent(share.allocated)}`}),
      Boolean(share.guaranteed) &&
          el('div', {class: 'mark', style: `left:${percent(share.guaranteed)}`}, 'G'),
      Boolean(share.fairShare) &&
          el('div', {class: 'mark fair', style: `left:${percent(share.fairShare)}`}, 'F'));
}

/**
 * @param {Model} model
 * @param {Matcher} matches
 * @returns {Child[]}
 */
function teamsSection({queues}, matches) {
  if (queues.length === 0) return [];
  /** @type {Map<string, string[]>} */
  const paths = new Map();
  /** @type {Map<string, number>} */
  const tops = new Map();
  for (const queue of queues) {
    paths.set(queue.name, [...paths.get(queue.parent ?? '') ?? [], queue.name]);
    for (const share of queue.resources ?? []) {
      const amounts =
          [share.allocated, share.guaranteed, share.fairShare].map(Number).filter(Number.isFinite);
      tops.set(share.name, Math.max(tops.get(share.name) ?? 1, ...amounts));
    }
  }
  const shown = queues.filter((queue) => matches((paths.get(queue.name) ?? []).join(' ')));
  /** @type {{queue: WireQueue, share?: WireShare}[]} */
  const rows = shown.flatMap(
      (queue) =>
          [...queue.problem || !queue.resources ? [{queue}] : [],
           ...(queue.resources ?? []).map((share) => ({queue, share})),
  ]);
  /** @param {typeof rows[0]} row */
  const rowOf = ({queue, share}) => {
    const name =
        button(`team ${queue.name} ${share?.name}`, 'link', () => filterBy(`"${queue.name}"`), queue.name);
    name.style.marginLeft = `${(paths.get(queue.name) ?? []).length - 1}em`;
    if (!share) return [name, ...Array(7).fill('-'), queue.problem ?? 'idle'];
    const amounts =
        [share.guaranteed, share.allocated, share.fairShare, share.limit, share.held, share.waiting];
    return [
      name,
      share.name + (share.pool ? ` in ${share.pool}` : ''),
      ...amounts.map((each) => amountOf(share, each)),
      shareBar(share, tops.get(share.name) ?? 1),
    ];
  };
  const columns = [
    'Queue',
    'Resource',
    'Guarantee',
    'In use',
    'Fair share',
    'Limit',
    'Held',
    'Waiting',
    'Use, against guarantee (G) and fair share (F)',
  ];
  return [heading('Teams', shown.length, queues.length), ...pagedTable('teams', columns, rows, rowOf)];
}
