// Reads an Overview of proto/overview.proto, whose JSON form leaves out every field that is zero or empty.

/**
 * @typedef {{namespace?: string, name?: string, lonePod?: boolean, state?: string, message?: string,
 *   priority?: number, members?: number, placed?: number, nodes?: number, queue?: string,
 *   expectedStart?: string, startIsBound?: boolean}} WireGang
 * @typedef {{gang: WireGang, pod?: string, accelerators?: number, created?: number, place?: number,
 *   runSeconds?: number, runIsLimit?: boolean, explanation?: string}} WireJob
 * @typedef {{name?: string, path?: string[], hasAccelerators?: boolean, resource?: string, capacity?: number,
 *   portions?: {job?: number, held?: boolean, amount?: number}[], cordoned?: boolean, outage?: string,
 *   maintenanceStart?: number, maintenanceEnd?: number, maintenanceDefect?: string}} WireNode
 * @typedef {{name: string, pool?: string, allocated?: number, held?: number, waiting?: number,
 *   guaranteed?: number | string, fairShare?: number | string, limit?: number | string}} WireShare
 * @typedef {{name: string, parent?: string, problem?: string, resources?: WireShare[]}} WireQueue
 * @typedef {{seconds?: number, gpus?: number, allocated?: number[], waiting?: number[],
 *   figures?: string}} WireHistory
 * @typedef {{time?: number, namespace?: string, jobs?: WireJob[], nodes?: WireNode[],
 *   totals?: Record<string, number | undefined>, queues?: WireQueue[], caveats?: string[], title?: string,
 *   live?: boolean, history?: WireHistory}} Overview
 * @typedef {ReturnType<typeof readJob>} Job
 * @typedef {ReturnType<typeof readNode>} ClusterNode
 * @typedef {ReturnType<typeof readOverview>} Model
 * @typedef {(text: string) => boolean} Matcher
 */

/** @type {Record<string, string | undefined>} */
const STATES = {
  PLACED: 'placed',
  GATED: 'gated',
  HELD: 'held by Kueue',
  INCOMPLETE: 'incomplete',
  INVALID: 'invalid',
  WAITING: 'waits for room',
  WAITING_FOR_QUOTA: 'waits for quota',
};

/** @param {WireJob} wire */
function readJob(wire) {
  const {namespace = '', name = '', message = '', queue = '', members = 0, expectedStart} = wire.gang;
  const title = `${namespace}/${name}`;
  const state = STATES[wire.gang.state ?? ''] ?? 'unknown';
  return {
    ...wire,
    title,
    state,
    message,
    queue,
    members,
    key: `${title} ${wire.pod ?? ''}`,
    waits: state !== 'placed',
    start: expectedStart ? Date.parse(expectedStart) / 1000 : undefined,
    words: `${title} ${queue} ${state} ${message}`,
    nodesUsed: 0,
    nodesDown: 0,
  };
}

/**
 * @param {WireNode} wire
 * @param {Job[]} jobs
 */
function readNode(wire, jobs) {
  const {name = '', path = [], capacity = 0, outage = '', maintenanceStart = 0, maintenanceEnd} = wire;
  const portions = (wire.portions ?? []).map(({job = 0, held = false, amount = 0}) => {
    return {job: job > 0 ? jobs[job - 1] : undefined, held, amount};
  });
  const used = portions.reduce((sum, each) => sum + (each.held ? 0 : each.amount), 0);
  const marks = [
    outage && {letter: 'X', words: `dead (${outage})`},
    wire.cordoned && {letter: 'C', words: 'cordoned'},
    portions.some((each) => each.held) && {letter: 'R', words: 'reserved'},
    maintenanceEnd &&
        {letter: 'M', words: `maintenance ${clock(maintenanceStart)} to ${clock(maintenanceEnd)}`},
    wire.maintenanceDefect && {letter: '?', words: `maintenance unreadable: ${wire.maintenanceDefect}`},
  ].flatMap((mark) => mark ? [mark] : []);
  const state = marks.map((mark) => mark.words).join(', ') || (used === 0 ? 'free' : 'in use');
  const users = portions.flatMap(({job}) => job ? [`${job.title} ${job.queue}`] : []);
  return {
    ...wire,
    name,
    path,
    capacity,
    portions,
    used,
    marks,
    state,
    words: [name, ...path, state, ...users].join(' ')
  };
}

/** @param {Overview} overview */
function readOverview(overview) {
  const jobs = (overview.jobs ?? []).map(readJob);
  const nodes = (overview.nodes ?? []).map((node) => readNode(node, jobs));
  for (const node of nodes) {
    for (const {job, held} of node.portions) {
      if (!job) continue;
      // The filter finds a job by its nodes too.
      job.words += ` ${node.name} ${node.path.join(' ')}`;
      if (!held) ++job.nodesUsed;
      if (!held && node.outage) ++job.nodesDown;
    }
  }
  return {...overview, time: overview.time ?? 0, jobs, nodes, queues: overview.queues ?? []};
}

/**
 * A text matches if it has every word of the filter. A word in quotes must be a whole word of the text.
 * @param {string} filter
 * @returns {Matcher}
 */
function matcherFor(filter) {
  const wanted =
      filter.toLowerCase().split(/\s+/).filter(Boolean).map((word) => word.replace(/^"(.+)"$/, ' $1 '));
  return (text) => wanted.every((word) => ` ${text.toLowerCase()} `.includes(word));
}
