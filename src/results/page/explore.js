// The page for the results of `explore`. `data` is an `ExplorationPage` from html.rs.

/** The findings after these start with their evidence folded away. */
const OPEN_FINDINGS = 3;

const trialsByName = new Map(data.trials.map(trial => [trial.name, trial]));
/** What the filter shows or hides: `{ kind, elements, text }`. */
const filterable = [];
/** What a link can lead to, by its anchor: `{ element, fold }`. */
const places = new Map();

function addLink(parent, text, anchor) {
  const link = add(parent, 'a', text);
  link.href = `#${encodeURIComponent(anchor)}`;
  return link;
}

function mark(element, anchor, fold = null) {
  element.id = anchor;
  element.tabIndex = -1;
  places.set(anchor, { element, fold });
}

/** Every name that the terminal prints for a trial, and all that is said of it. */
function describeTrial({ outcome, title, name, detail, explanation }) {
  const texts = [`${outcome}: after ${title}:`, `${name}.yaml`, `${name}.log`, detail];
  if (explanation) {
    texts.push(`(${explanation.repetition ?? ''})`, ...explanation.contrasts.map(contrast => contrast.happened));
  }
  return texts.join(' ');
}

function addCounts() {
  const { counts } = data;
  add(byId('counts'), 'span', `${counts.new} new`, counts.new > 0 ? 'bad' : '');
  add(byId('counts'), 'span', `${counts.known} known`);
  add(byId('counts'), 'span', `${counts.gone} gone`, counts.gone > 0 ? 'good' : '');
  add(byId('counts'), 'span', `${plural(counts.notCovered, 'trial')} not covered`);
}

function plural(number, noun) {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}

function addFinding(finding, index) {
  const [example, ...others] = finding.trials.map(name => trialsByName.get(name));
  const label = finding.accepted === null ? 'new' : 'known';
  const title = `${example.outcome}: after ${example.title}`;

  const item = add(byId('index'), 'li');
  add(item, 'span', label, label === 'new' ? 'badge' : 'badge quiet');
  addLink(item, `${finding.id} ${title}`, finding.id);
  add(item, 'p', finding.accepted ?? example.explanation.contrasts[0]?.happened ?? '', 'faint');

  const card = add(byId('findings'), 'article', '', label === 'new' ? 'finding' : 'finding accepted');
  mark(card, finding.id);
  const heading = add(card, 'h2');
  add(heading, 'span', label, label === 'new' ? 'badge' : 'badge quiet');
  addLink(heading, finding.id, finding.id);
  heading.append(` ${title}`);
  if (finding.accepted !== null) addLabelled(card, 'Accepted as ', finding.accepted);
  addExplanation(card, example, label === 'new' && index < OPEN_FINDINGS);
  if (data.program) addCommand(card, `${data.program} repeat ${finding.id}`);
  if (others.length > 0) addOthers(card, others, finding.objects);

  const trials = [example, ...others];
  for (const trial of trials) trial.finding = finding.id;
  const text = [label, finding.id, finding.accepted ?? '', ...trials.map(describeTrial)].join(' ');
  filterable.push({ kind: 'finding', elements: [item, card], text });
}

function addOthers(card, others, objects) {
  addFold(card, `${plural(others.length, 'more trial')} with this symptom`, fold => {
    if (objects.length > 1) add(fold, 'p', `The objects are ${objects.join(', ')}.`);
    const list = add(fold, 'ul');
    for (const other of others) {
      const item = add(list, 'li');
      addLink(item, other.title, `trial-${other.name}`);
      item.append(`: ${other.detail}`);
    }
  });
}

function addAbsent({ id, label, finding, accepted, why }) {
  const item = add(byId('index'), 'li');
  if (!places.has(id)) mark(item, id);
  add(item, 'span', label, label === 'gone' ? 'badge gone' : 'badge quiet');
  item.append(`${id} ${finding}`);
  add(item, 'p', `Now ${why}. It was accepted as ${accepted}`, 'faint');
  filterable.push({ kind: 'finding', elements: [item], text: item.innerText });
}

function addTrial(trial) {
  const row = add(byId('trials'), 'div', '', 'trial');
  row.setAttribute('role', 'listitem');
  add(row, 'span', trial.outcome, trial.tone);
  const link = addLink(add(row, 'span'), trial.title, `trial-${trial.name}`);
  // Thousands of links that lead only to their own rows would bury the rest for a keyboard.
  if (!trial.explanation) link.tabIndex = -1;
  add(row, 'span', trial.detail);
  add(row, 'span', trial.seconds === null ? '' : `${trial.seconds.toFixed(1)}s`, 'faint');
  const fold = trial.explanation && addFold(row, 'Details', details => addExplanation(details, trial, true));
  mark(row, `trial-${trial.name}`, fold);
  filterable.push({ kind: 'trial', elements: [row], text: `${trial.finding ?? ''} ${describeTrial(trial)}` });
}

function notCovered() {
  const lines = [];
  const shares = data.coverage.filter(share => share.run < share.planned);
  if (shares.length > 0) {
    const parts = shares.map(share => `${share.planned - share.run} of ${share.planned} of ${share.fault}`);
    lines.push(`Not run: ${parts.join(', ')}.`);
  }
  for (const { outcome, meaning } of data.outcomes) {
    const silent = data.trials.filter(trial => trial.outcome === outcome && trial.tone === 'faint');
    if (silent.length > 0) lines.push(`${silent.length} ${outcome}. ${meaning}`);
  }
  return [...lines, ...data.leftOut.map(sentence => `Left out of the plan: ${sentence}`)];
}

/** Fills the list of a section, or hides the section if there is nothing to list. */
function fillSection(id, texts) {
  byId(id).hidden = texts.length === 0;
  const list = byId(id).querySelector('ul');
  for (const text of texts) filterable.push({ kind: 'line', elements: [add(list, 'li', text)], text });
}

function applyFilter() {
  const filter = new TextFilter(byId('filter').value);
  const counts = { finding: [0, 0], trial: [0, 0], line: [0, 0] };
  for (const entry of filterable) {
    const passes = filter.passes(entry, ({ text }) => text);
    for (const element of entry.elements) element.hidden = !passes;
    counts[entry.kind][0] += Number(passes);
    counts[entry.kind][1]++;
  }
  for (const id of ['not-covered', 'notes', 'versions']) byId(id).hidden = !byId(id).querySelector('li:not([hidden])');
  byId('all-trials').hidden = counts.trial[0] === 0;

  const share = kind => `${counts[kind][0]} of ${plural(counts[kind][1], kind)}`;
  const isAnyShown = Object.values(counts).some(([shown]) => shown > 0);
  if (filter.words.length === 0) {
    byId('matches').textContent = '';
  } else {
    byId('matches').textContent = isAnyShown ? `Showing ${share('finding')} and ${share('trial')}.` : 'Nothing matches.';
  }
}

/** Opens what the address names. The first digits of an id will do. */
function followLink() {
  const anchor = new URLSearchParams(`at=${location.hash.slice(1)}`).get('at');
  const name = places.has(anchor) ? anchor : [...places.keys()].find(key => anchor !== '' && key.startsWith(anchor));
  if (name === undefined) return;
  const { element, fold } = places.get(name);
  if (element.closest('[hidden]')) {
    byId('filter').value = '';
    applyFilter();
  }
  fold?.unfold();
  element.scrollIntoView();
  element.focus({ preventScroll: true });
}

byId('title').textContent = data.title;
byId('headline').textContent = data.headline;
byId('command').textContent = data.command;
addCounts();
addItems(byId('failures'), data.failures, 'bad');
for (const [index, finding] of data.findings.entries()) addFinding(finding, index);
for (const absent of data.absent) addAbsent(absent);
fillSection('not-covered', notCovered());
fillSection('notes', data.notes);
fillSection('versions', data.versions);
for (const { outcome, meaning } of data.outcomes) {
  add(byId('outcomes'), 'dt', outcome);
  add(byId('outcomes'), 'dd', meaning);
}
for (const trial of data.trials) addTrial(trial);
byId('filter').oninput = applyFilter;
addEventListener('hashchange', followLink);
applyFilter();
followLink();
