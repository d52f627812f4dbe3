// Draws the jobs that wait and those that run, and opens a job's explanation.

/**
 * @param {Job} job
 * @param {string} section
 */
function jobLink(job, section) {
  const link = button(`${section} ${job.key}`, 'link', () => openJob(job), job.title);
  link.title = job.title;
  return link;
}

/** @param {Job} job */
function sizeOf(job) {
  return counted(job.members, 'pod') + (job.accelerators ? `, ${counted(job.accelerators, 'GPU')}` : '');
}

/**
 * @param {Job} job
 * @param {number} now
 */
function startOf(job, now) {
  if (job.start === undefined) return job.place ? 'unknown' : '-';
  const wait = job.start > now ? `in ${roughSpan(job.start - now)}` : 'due';
  return `${clock(job.start)} (${job.gang.startIsBound ? 'bound' : 'guess'}, ${wait})`;
}

/**
 * @param {Job} job
 * @param {number} now
 */
function ageOf(job, now) {
  return job.created ? roughSpan(now - job.created) : '-';
}

/**
 * @param {Model} model
 * @param {Matcher} matches
 * @returns {Child[]}
 */
function queueSection({jobs, time}, matches) {
  const all = jobs.filter((job) => job.waits);
  const shown = all.filter((job) => matches(job.words));
  const columns = ['Job', 'Queue', 'Place', 'Size', 'Age', 'State', 'Expected start', 'Reason'];
  /** @param {Job} job */
  const rowOf = (job) =>
      [jobLink(job, 'queue'),
       job.queue || '-',
       job.place ? count(job.place) : '-',
       sizeOf(job),
       ageOf(job, time),
       job.state,
       startOf(job, time),
       el('span', {class: 'reason'}, job.message),
  ];
  return [
    heading('Queue', shown.length, all.length),
    all.length === 0 && el('p', {class: 'note'}, 'No job waits.'),
    ...pagedTable('queue', columns, shown, rowOf),
  ];
}

/**
 * @param {Model} model
 * @param {Matcher} matches
 * @returns {Child[]}
 */
function runningSection({jobs, time}, matches) {
  const all = jobs.filter((job) => !job.waits).sort((a, b) => b.nodesDown - a.nodesDown);
  const shown = all.filter((job) => matches(job.words + (job.nodesDown > 0 ? ' dead' : '')));
  /** @param {Job} job */
  const rowOf = (job) =>
      [jobLink(job, 'running'),
       job.queue || '-',
       sizeOf(job),
       ageOf(job, time),
       String(job.gang.priority ?? 0),
       count(Math.max(job.nodesUsed, job.gang.nodes ?? 0)) +
           (job.nodesDown > 0 ? `, ${job.nodesDown} dead` : ''),
  ];
  if (all.length === 0) return [];
  return [
    heading('Running', shown.length, all.length),
    ...pagedTable('running', ['Job', 'Queue', 'Size', 'Age', 'Priority', 'Nodes'], shown, rowOf),
  ];
}

/** @param {Job} job */
function openJob(job) {
  const known = `${job.title}: ${job.state} (${sizeOf(job)})\n${job.message}`;
  const text = el('pre', {}, job.explanation ?? known);
  const note = el('p', {class: 'note'}, isLive() ? 'Asking the scheduler…' : '');
  openDetails(
      job.title,
      [text, note, button('only', '', () => filterBy(`"${job.title}"`), 'Show only this job and its nodes')]);
  if (!isLive()) return;
  const request = {namespace: job.gang.namespace, ...(job.pod ? {pod: job.pod} : {gang: job.gang.name})};
  ask(`explain=${encodeURIComponent(JSON.stringify(request))}`).then((explanation) => {
    text.textContent = explanation;
    note.textContent = '';
  }, (error) => note.textContent = `No explanation: ${error.message}`);
}
