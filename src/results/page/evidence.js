// Explains one trial. Each takes a part of an `Explanation` from html.rs.

/** How long a button says that it has copied. */
const COPIED_MILLISECONDS = 1500;

/** Appends a `details` whose contents are built when it is first opened. */
function addFold(parent, summary, build, isOpen = false) {
  const details = add(parent, 'details');
  add(details, 'summary', summary);
  let isBuilt = false;
  details.unfold = () => {
    details.open = true;
    if (!isBuilt) build(details);
    isBuilt = true;
  };
  details.ontoggle = () => details.open && details.unfold();
  if (isOpen) details.unfold();
  return details;
}

function addExplanation(parent, trial, isOpen) {
  const { contrasts, ending, repetition, story, exhibit, timeline, timelineProblem } = trial.explanation;
  for (const contrast of contrasts) addContrast(parent, contrast);
  const facts = [ending, repetition && `It happened in ${repetition} runs with this fault.`].filter(Boolean);
  if (facts.length > 0) add(parent, 'p', facts.join(' '));
  if (story.length > 0) addTimedLines(parent, story.map(line => ({ ...line, kind: line.fault ? 'fault' : '' })));

  if (exhibit?.writes.length > 0) {
    addFold(parent, 'Its writes, beside those of a run with no fault', fold => addWrites(fold, exhibit.writes), isOpen);
  }
  for (const object of exhibit?.objects ?? []) {
    addFold(parent, `${object.name}, with and without the fault`, fold => addVersions(fold, object));
  }
  if (exhibit?.log.length > 0) addFold(parent, 'Log', fold => addLog(fold, exhibit, story));
  if (timeline) addFold(parent, 'Timeline', fold => addTimeline(fold, trial), isOpen);
  if (timelineProblem) add(parent, 'p', timelineProblem, 'faint');
  addReproduction(parent, trial.explanation, isOpen);
}

function addContrast(parent, { happened, expected }) {
  const box = add(parent, 'div', '', 'contrast');
  addLabelled(box, 'What happened: ', happened);
  if (expected !== null) addLabelled(box, 'In a run with no fault: ', expected);
}

function addLabelled(parent, label, text) {
  const line = add(parent, 'p');
  add(line, 'b', label);
  line.append(text);
}

function addTimedLines(parent, lines, className = '') {
  const list = add(parent, 'ol', '', `story ${className}`);
  for (const line of lines) {
    const item = add(list, 'li', '', line.kind);
    add(item, 'span', line.t === null ? '' : formatTime(line.t), 'time');
    add(item, 'span', line.text);
  }
  return list;
}

function addSides(parent, headings) {
  const table = add(parent, 'table', '', 'sides');
  const row = add(add(table, 'thead'), 'tr');
  for (const heading of headings) add(row, 'th', heading);
  return add(table, 'tbody');
}

function addWrites(parent, pairs) {
  const body = addSides(parent, ['With the fault', 'With no fault']);
  let step = null;
  for (const pair of pairs) {
    if (pair.step !== null && pair.step !== step) add(add(body, 'tr'), 'th', `Step "${pair.step}"`).colSpan = 2;
    step = pair.step;
    const row = add(body, 'tr', '', pair.trial && pair.reference ? '' : 'differs');
    for (const write of [pair.trial, pair.reference]) {
      if (write === null) {
        add(row, 'td', 'not made');
      } else {
        add(row, 'td', `${write.isHit ? '◆ ' : ''}${formatTime(write.t)} ${write.text}`, write.isHit ? 'hit' : '');
      }
    }
  }
}

function addVersions(parent, { isInTrial, isInReference, fields }) {
  if (!isInTrial) add(parent, 'p', 'With the fault, there is no such object.');
  if (!isInReference) add(parent, 'p', 'With no fault, there is no such object.');
  const body = addSides(parent, ['Field', 'With the fault', 'With no fault']);
  for (const field of fields) {
    const row = add(body, 'tr', '', field.differs ? 'differs' : '');
    for (const text of [field.path, field.trial ?? 'not set', field.reference ?? 'not set']) add(row, 'td', text);
  }
}

/** The writes and the faults go between the lines, if the lines have times. */
function addLog(parent, { log, writes }, story) {
  const timed = log.filter(line => line.t !== null).map(line => ({ ...line, kind: '' }));
  const untimed = log.filter(line => line.t === null).map(line => ({ ...line, kind: '' }));
  if (timed.length > 0) {
    timed.push(...story.filter(line => line.fault).map(line => ({ ...line, kind: 'fault' })));
    timed.push(...writes.filter(pair => pair.trial).map(pair => ({ ...pair.trial, kind: 'request' })));
    timed.sort((a, b) => a.t - b.t);
  }
  const list = addTimedLines(parent, [...timed, ...untimed], 'log');
  list.tabIndex = 0;
  const fault = list.querySelector('.fault');
  if (fault) list.scrollTop = fault.offsetTop - list.offsetTop - list.clientHeight / 3;
}

/** A timeline starts zoomed to the story. */
function addTimeline(parent, trial) {
  const { story } = trial.explanation;
  const recording = new Recording(trial.explanation.timeline);
  // The journal knows only how the client took the fault, and would call it unharmed.
  for (const verdict of recording.verdicts) verdict.sentence = `the trial's result is "${trial.outcome}"`;
  const timeline = new Timeline(parent, recording);
  if (story.length > 1) {
    const first = story[0].t;
    const last = story.at(-1).t;
    const margin = Math.max((last - first) * 0.1, 0.02);
    timeline.showTimes(first - margin, last + margin);
  }
}

function addReproduction(parent, { reproduction, repeat }, isOpen) {
  if (reproduction === null) {
    if (repeat) addCommand(parent, repeat);
    return;
  }
  const build = fold => {
    add(fold, 'p', `Save this as ${reproduction.file}, and run the command below it.`);
    addCommand(fold, reproduction.profile);
    addCommand(fold, reproduction.command);
  };
  addFold(parent, 'To repeat it', build, isOpen);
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
    setTimeout(() => (button.textContent = 'Copy'), COPIED_MILLISECONDS);
  };
}

