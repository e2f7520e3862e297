// The page for one run. `data` is a `RunPage` from run.rs.

const VERDICTS_PER_PAGE = 200;

byId('headline').textContent = data.headline;
byId('ending').textContent = data.ending;
addItems(byId('rules'), data.failures, 'bad');
addItems(byId('rules'), data.rules);
addItems(byId('notes'), data.notes);

const timeline = new Timeline(byId('timeline'), new Recording(data.timeline));
/** The verdicts that pass the filter and are not yet in the table. */
let unlisted = [];

function listVerdicts() {
  const { verdicts } = timeline.layout;
  const bad = verdicts.filter(verdict => verdict.tone === 'bad');
  const rest = verdicts.filter(verdict => verdict.tone !== 'bad');
  unlisted = bad.concat(rest);
  byId('verdicts').replaceChildren();
  listMoreVerdicts();
}

function listMoreVerdicts() {
  for (const verdict of unlisted.splice(0, VERDICTS_PER_PAGE)) addVerdictRow(verdict);
  byId('more').hidden = unlisted.length === 0;
  byId('more').textContent = `Show more (${unlisted.length} left)`;
}

function addVerdictRow(verdict) {
  const row = add(byId('verdicts'), 'tr');
  add(row, 'td', formatTime(verdict.t));
  add(row, 'td', verdict.rule);
  add(row, 'td', verdict.fault);
  add(row, 'td', verdict.target);
  add(row, 'td', verdict.sentence, verdict.tone);
  row.tabIndex = 0;
  row.title = 'Show on the timeline';
  row.onclick = () => timeline.goTo(verdict);
  row.onkeydown = event => {
    if (event.key === 'Enter') timeline.goTo(verdict);
  };
}

byId('more').onclick = listMoreVerdicts;
byId('filter').oninput = () => {
  timeline.setFilter(new TextFilter(byId('filter').value));
  listVerdicts();
};
listVerdicts();
