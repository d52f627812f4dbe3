// Draws the plan: when each planned job starts and how long it runs, and the maintenance windows.

/**
 * @typedef {{label: Child, size: string, when: string, start: number, end?: number, kind: string}} Booking
 */

const TICK_SECONDS = [60, 300, 900, 1800, 3600, 7200, 21600, 43200, 86400, 172800, 604800];
const MAX_TICKS = 6;

/**
 * @param {Job} job
 * @param {number} now
 * @returns {Booking[]}
 */
function bookingsOf(job, now) {
  if (!job.waits || job.start === undefined) return [];
  const start = Math.max(job.start, now);
  const length = job.runSeconds ? `, ${job.runIsLimit ? 'up to' : 'about'} ${roughSpan(job.runSeconds)}` : '';
  return [{
    label: jobLink(job, 'plan'),
    size: sizeOf(job),
    when: startOf(job, now) + length,
    start,
    end: job.runSeconds ? start + job.runSeconds : undefined,
    kind: job.gang.startIsBound ? 'bound' : 'guess',
  }];
}

/**
 * @param {ClusterNode[]} nodes
 * @returns {Booking[]}
 */
function windowsOf(nodes) {
  return [
    ...groupBy(
        nodes.filter((node) => node.maintenanceEnd),
        (node) => `${node.maintenanceStart} ${node.maintenanceEnd}`)
  ].map(([key, alike]) => {
    const {maintenanceStart: start = 0, maintenanceEnd: end = 0} = alike[0];
    const label = button(`window ${key}`, 'link', () => openNodes('Maintenance', alike), 'maintenance');
    return {
      label,
      size: counted(alike.length, 'node'),
      when: `${clock(start)} to ${clock(end)}`,
      start,
      end,
      kind: 'window'
    };
  });
}

/**
 * @param {Model} model
 * @param {Matcher} matches
 * @returns {Child[]}
 */
function planSection({jobs, nodes, time}, matches) {
  const planned = jobs.filter((job) => job.start !== undefined && matches(job.words))
                      .flatMap((job) => bookingsOf(job, time));
  const windows = windowsOf(nodes.filter((node) => node.maintenanceEnd && matches(node.words)));
  const bookings = [...planned, ...windows].sort((a, b) => a.start - b.start);
  if (bookings.length === 0) return [];

  // The scale follows the jobs' starts, so that one long run or far window does not squeeze the rest.
  const scaled =
      planned.length > 0 ? [...planned, ...windows.filter((each) => each.start < time + 86400)] : windows;
  const lastStart = Math.max(...scaled.map((each) => each.start)) - time;
  const lastEnd = Math.max(...scaled.map((each) => each.end ?? each.start)) - time;
  const length = Math.max(600, 1.2 * lastStart, Math.min(lastEnd, Math.max(3 * lastStart, 86400)));
  const step = TICK_SECONDS.find((each) => length / each <= MAX_TICKS) ?? length / MAX_TICKS;
  /** @param {number} at */
  const percent = (at) => Math.min(100, Math.max(0, 100 * (at - time) / length));
  const axis = el('div', {class: 'track'});
  for (let offset = 0; offset < 0.9 * length; offset += step) {
    axis.append(
        el('span', {class: 'tick', style: `left:${percent(time + offset)}%`},
           offset ? `+${roughSpan(offset)}` : 'now'));
  }
  /** @param {Booking} booking */
  const rowOf = ({label, size, when, start, end = Infinity, kind}) => {
    const style = `left:${percent(start)}%;width:${percent(end) - percent(start)}%`;
    const bar = el('div', {class: `span ${kind}${end > time + length ? ' open' : ''}`, style});
    return [
      label, size, when,
      el('div', {class: 'track'}, start < time + length ? bar : el('span', {class: 'later'}, 'later →'))
    ];
  };
  return [
    el('h2', {}, 'Plan ', el('small', {}, 'A solid bar starts by then, and a dashed one is a guess.')),
    ...pagedTable('plan', ['What', 'Size', 'When', axis], bookings, rowOf),
  ];
}
