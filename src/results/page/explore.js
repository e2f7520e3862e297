// The page for the results of `explore`. `data` is an `ExplorationPage` from exploration.rs.

/** The findings after these start with their timelines folded away. */
const OPEN_TIMELINES = 3;

/** Each card and row, with the text that the filter looks in. */
const filterable = [];

function addFinding(card, index) {
  const article = add(byId('findings'), 'article', '', 'card finding');
  const heading = add(article, 'h2');
  add(heading, 'span', card.outcome, 'badge');
  heading.append(` after ${card.title}`);
  addExplanation(article, card, index < OPEN_TIMELINES);
  if (card.others.length > 0) {
    const trials = card.others.length === 1 ? 'trial' : 'trials';
    add(article, 'h3', `${card.others.length} more ${trials} found the same`);
    for (const other of card.others) addFoldedCard(article, other);
  }
  filterable.push({ element: article, text: [card, ...card.others].map(describeCard).join(' ') });
}

function addFoldedCard(parent, card) {
  const details = add(parent, 'details');
  add(details, 'summary', `after ${card.title}`);
  addExplanation(add(details, 'div', '', 'folded'), card, false);
  return details;
}

function addExplanation(parent, card, isTimelineOpen) {
  for (const sentence of card.evidence) add(parent, 'p', sentence, 'evidence');
  const facts = [];
  if (card.id) facts.push(`Finding ${card.id}.`);
  if (card.repetition) facts.push(`Seen in ${card.repetition} runs.`);
  if (facts.length > 0) add(parent, 'p', facts.join(' '), 'faint');

  if (card.story.length > 0) addStory(parent, card.story);
  if (card.timeline) addTimeline(parent, card, isTimelineOpen);
  if (card.timelineProblem) add(parent, 'p', card.timelineProblem, 'faint');
  if (card.repeat) addCommand(parent, card.repeat);
  addFiles(parent, card);
}

function addStory(parent, story) {
  const list = add(parent, 'ol', '', 'story');
  for (const line of story) {
    const item = add(list, 'li', '', line.fault ? 'fault' : '');
    add(item, 'span', formatTime(line.t), 'time');
    add(item, 'span', line.text);
  }
}

/** A timeline is built when it is first opened, and starts zoomed to the story. */
function addTimeline(parent, card, isOpen) {
  const details = add(parent, 'details');
  add(details, 'summary', 'Timeline');
  let timeline = null;
  const buildIfOpen = () => {
    if (!details.open || timeline) return;
    timeline = new Timeline(details, new Recording(card.timeline));
    if (card.story.length > 1) {
      const first = card.story[0].t;
      const last = card.story.at(-1).t;
      const margin = Math.max((last - first) * 0.1, 0.02);
      timeline.showTimes(first - margin, last + margin);
    }
  };
  details.open = isOpen;
  details.ontoggle = buildIfOpen;
  buildIfOpen();
}

function addCommand(parent, command) {
  const box = add(parent, 'div', '', 'command');
  const code = add(box, 'code', command);
  const button = add(box, 'button', 'Copy');
  button.onclick = async () => {
    // Where the browser withholds the clipboard, the command is at least selected.
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(command);
      button.textContent = 'Copied';
    } catch {
      button.textContent = 'Selected';
    }
  };
}

function addFiles(parent, card) {
  const line = add(parent, 'p', '', 'faint');
  if (card.profile) {
    line.append('Profile: ');
    add(line, 'code', card.profile);
    line.append('. ');
  }
  if (card.logLink) {
    add(line, 'a', 'The log').href = card.logLink;
    line.append(' has the command’s output.');
  }
}

function describeCard(card) {
  const story = card.story.map(line => line.text);
  return [card.outcome, card.title, card.id ?? '', ...card.evidence, ...story].join(' ');
}

function addTrialRow(trial) {
  const row = add(byId('trials'), 'tr');
  add(row, 'td', trial.outcome, `${trial.tone} nowrap`);
  add(row, 'td', trial.fault, 'nowrap');
  add(row, 'td', trial.target);
  add(row, 'td', trial.detail);
  add(row, 'td', `${trial.seconds.toFixed(1)}s`, 'faint');
  filterable.push({ element: row, text: [trial.outcome, trial.fault, trial.target, trial.detail].join(' ') });
}

/** Fills the list of a section, or hides the section if there is nothing to list. */
function fillSection(id, texts) {
  byId(id).hidden = texts.length === 0;
  addItems(byId(id).querySelector('ul'), texts);
}

function applyFilter() {
  const filter = new TextFilter(byId('filter').value);
  for (const entry of filterable) entry.element.hidden = !filter.passes(entry, ({ text }) => text);
}

byId('title').textContent = data.title;
byId('headline').textContent = data.headline;
byId('command').textContent = data.command;
addItems(byId('failures'), data.failures, 'bad');
for (const [index, card] of data.findings.entries()) addFinding(card, index);
byId('flaky').hidden = data.flaky.length === 0;
for (const card of data.flaky) {
  filterable.push({ element: addFoldedCard(byId('flaky'), card), text: describeCard(card) });
}
fillSection('healed', data.healed);
fillSection('left-out', data.leftOut);
fillSection('notes', data.notes);
for (const trial of data.trials) addTrialRow(trial);
byId('filter').oninput = applyFilter;
