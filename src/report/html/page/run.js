const [head, strings, connectionRows, requestRows, verdictRows] = data;
const LANE = 22, AXIS = 22, GUTTER = 112, PAGE = 200, TALLEST = 478;

const requests = requestRows.map(([id, conn, start, end, verb, path, agent, status, endedBy, real]) =>
  ({ id, conn, start, end, verb: strings[verb], path: strings[path], agent: strings[agent], status, endedBy, real }));
const verdicts = verdictRows.map(([t, conn, request, retry, rule, fault, subject, sentence, outcome, findings]) => ({
  t, conn: conn ?? 0, request, retry, rule: strings[rule], fault: strings[fault], subject: strings[subject], sentence: strings[sentence],
  bad: findings > 0 || ['hung', 'gave-up', 'rejected'].includes(outcome), unknown: outcome === 'unknown',
}));
const requestById = new Map(requests.map(request => [request.id, request]));

// Lane 0 is the proxy itself, for outages. A journal cut short has requests whose connection has no record.
const laneById = new Map();
const laneOf = id => laneById.get(id) ?? laneById.set(id, { id, requests: [], faults: [] }).get(id);
for (const [id, start, end, alpn, endedBy, bytesOut] of connectionRows) {
  Object.assign(laneOf(id), { start, end, alpn: strings[alpn], endedBy, real: endedBy === 'upstream' && !bytesOut });
}
for (const request of requests) laneOf(request.conn).requests.push(request);
for (const verdict of verdicts) {
  laneOf(verdict.conn).faults.push(verdict);
  const victim = requestById.get(verdict.request);
  verdict.agent = victim?.agent ?? '';
  verdict.next = victim ? requestById.get(verdict.retry) : laneById.get(verdict.retry);
  if (victim) victim.fault = verdict;
  if (verdict.next) verdict.next.cause = verdict;
}
const allLanes = [...laneById.values()].sort((a, b) => a.id - b.id);

const describeVerdict = v => `${v.rule}: ${v.fault} on ${v.subject}: ${v.sentence}. ${v.agent}`;
const describeRequest = r => `${r.verb} ${r.path} ${r.status ?? 'no answer'}, ended by ${r.endedBy}. ${r.agent}`
  + (r.fault ? ` Fault: ${r.fault.rule}, ${r.fault.fault}; ${r.fault.sentence}.` : '')
  + (r.cause ? ` A retry after ${r.cause.rule}.` : '');
const describeLane = l => l.id ? `connection ${l.id}, ALPN ${l.alpn ?? 'unknown'}, ended by ${l.endedBy ?? 'unknown'}` : 'the whole proxy';

const whole = Math.max(head.duration, 0.001) * 1.02;
const canvas = $('canvas'), viewport = $('viewport');
let lanes = [], links = [], listed = [], from = 0, span = whole, chosen = null;

function applyFilter() {
  const wanted = filterTest(), onlyTrouble = $('trouble').checked;
  listed = verdicts.filter(v => v.shown = wanted(() => describeVerdict(v)));
  lanes = allLanes.filter(lane => {
    lane.shown = lane.requests.filter(r => (!onlyTrouble || r.fault || r.cause || r.real) && wanted(() => describeRequest(r)));
    const ownSake = !lane.requests.length && (!onlyTrouble || lane.cause || lane.real) && wanted(() => describeLane(lane));
    lane.row = undefined;
    return lane.shown.length || ownSake || lane.faults.some(v => v.shown);
  });
  lanes.forEach((lane, row) => lane.row = row);
  links = listed.filter(v => v.next).map(v => ({ v, a: laneOf(v.conn).row, b: laneOf(v.next.conn ?? v.next.id).row }));
  listed.sort((a, b) => b.bad - a.bad);
  const total = lanes.reduce((sum, lane) => sum + lane.shown.length, 0);
  $('shown').textContent = `${total} of ${requests.length} requests on ${lanes.filter(lane => lane.id).length} connections`;
  $('extent').style.height = `${AXIS + Math.max(lanes.length, 1) * LANE}px`;
  $('verdicts').replaceChildren();
  listMore();
  draw();
}

function listMore() {
  const body = $('verdicts');
  for (const v of listed.slice(body.rows.length, body.rows.length + PAGE)) {
    const row = add(body, 'tr');
    [`${v.t.toFixed(3)}s`, v.rule, v.fault, v.subject].forEach(text => add(row, 'td', text));
    add(row, 'td', v.sentence, v.bad ? 'bad' : v.unknown ? 'faint' : 'good');
    Object.assign(row, { tabIndex: 0, onclick: () => goTo(v), onkeydown: event => event.key === 'Enter' && goTo(v) });
  }
  const left = listed.length - body.rows.length;
  Object.assign($('more'), { hidden: !left, textContent: `Show more (${left} left)` });
}

function goTo(v) {
  const reach = Math.max((v.next?.start ?? v.t) - v.t, 0.05);
  [chosen, from, span] = [v, v.t - reach, reach * 3];
  viewport.scrollTop = (laneOf(v.conn).row - 2) * LANE;
  viewport.scrollIntoView({ block: 'nearest' });
  $('detail').textContent = describeVerdict(v);
  draw();
}

const xOf = t => GUTTER + (t - from) / span * (canvas.clientWidth - GUTTER);
const timeAt = x => from + (x - GUTTER) / (canvas.clientWidth - GUTTER) * span;
const yOf = row => AXIS + (row + 0.5) * LANE - viewport.scrollTop;

/** Paints only the lanes in view, and each pixel of a lane at most once. */
function draw() {
  const height = Math.min(TALLEST, $('extent').clientHeight), width = canvas.clientWidth;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio }).style.height = `${height}px`;
  const pen = canvas.getContext('2d'), style = getComputedStyle(document.body);
  const palette = Object.fromEntries(['paper', 'ink', 'faint', 'line', 'band', 'ok', 'injected', 'real', 'retry'].map(name => [name, style.getPropertyValue(`--${name}`)]));
  const use = name => pen.fillStyle = pen.strokeStyle = palette[name];
  const path = (...points) => { pen.beginPath(); points.forEach(([x, y]) => pen.lineTo(x, y)); };
  const cross = (x, y) => { use('real'); path([x - 4, y - 4], [x + 4, y + 4], [x, y], [x - 4, y + 4], [x + 4, y - 4]); pen.stroke(); };
  const bar = (item, y, thickness) => {
    const left = Math.max(xOf(item.start), GUTTER), right = Math.min(xOf(item.end), width);
    if (right >= left) pen.fillRect(left, y - thickness / 2, Math.max(right - left, 2), thickness);
  };
  const onePerPixel = (items, time) => {
    let last = -Infinity;
    return items.filter(item => { const x = xOf(time(item)); return x >= GUTTER && x <= width && Math.abs(x - last) >= 1 && (last = x); });
  };
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: '12px system-ui, sans-serif', textBaseline: 'middle', lineWidth: 1.5 });

  const first = Math.floor(viewport.scrollTop / LANE), last = first + Math.ceil(height / LANE), inView = lanes.slice(first, last);
  for (const lane of inView) {
    const y = yOf(lane.row);
    use(lane.row % 2 ? 'band' : 'paper');
    pen.fillRect(0, y - LANE / 2, width, LANE);
    use('line');
    bar(lane, y, 3);
    use('ok');
    let painted = -Infinity;
    for (const r of lane.shown) if (xOf(r.end) >= painted + 1) { bar(r, y, 8); painted = xOf(r.end); }
    use('injected');
    lane.shown.filter(r => r.endedBy === 'injected').forEach(r => bar(r, y, 8));
  }
  use('retry');
  const crossing = links.filter(({ a, b }) => Math.max(a, b) >= first && Math.min(a, b) <= last);
  for (const { v, a, b } of crossing.filter(({ v }) => v.t <= from + span && v.next.start >= from).slice(0, 2000)) {
    const [x0, y0, x1, y1] = [xOf(v.t), yOf(a), xOf(v.next.start), yOf(b)];
    path([x0, y0]);
    pen.quadraticCurveTo(a === b ? (x0 + x1) / 2 : x0, a === b ? y0 - LANE : y1, x1, y1);
    pen.stroke();
    path([x1 + 1, y1], [x1 - 5, y1 - 4], [x1 - 5, y1 + 4]);
    pen.fill();
  }
  for (const lane of inView) {
    const y = yOf(lane.row);
    onePerPixel(lane.shown.filter(r => r.real), r => r.end).forEach(r => cross(xOf(r.end), y));
    if (!lane.requests.length && lane.real) cross(xOf(lane.end), y);
    for (const v of onePerPixel(lane.faults.filter(v => v.shown), v => v.t)) {
      const x = xOf(v.t);
      use('injected');
      path([x - 6, y], [x, y - 7], [x + 6, y], [x, y + 7], [x - 6, y]);
      pen.fill();
      use(v === chosen ? 'ink' : 'paper');
      pen.stroke();
    }
    use(lane.row % 2 ? 'band' : 'paper');
    pen.fillRect(0, y - LANE / 2, GUTTER - 6, LANE);
    use('faint');
    pen.fillText(lane.id ? `#${lane.id} ${lane.alpn ?? ''}` : 'outages', 8, y);
  }
  use('paper');
  pen.fillRect(0, 0, width, AXIS);
  use('faint');
  const decade = 10 ** Math.floor(Math.log10(span / 8)), step = decade * [1, 2, 5, 10].find(n => n * decade >= span / 10);
  for (let tick = Math.ceil(Math.max(from, 0) / step); tick * step < from + span; tick++) {
    pen.fillRect(xOf(tick * step), AXIS - 5, 1, 5);
    pen.fillText(`${+(tick * step).toPrecision(9)}s`, xOf(tick * step) + 3, AXIS / 2);
  }
  for (const x of head.switches.map(xOf).filter(x => x >= GUTTER)) pen.fillRect(x, AXIS, 0.6, height);
}

function zoom(factor, about = from + span / 2) {
  const next = Math.min(Math.max(span * factor, 1e-4), whole);
  [from, span] = [next === whole ? 0 : about - (about - from) * next / span, next];
  draw();
}

canvas.onwheel = event => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(event.deltaY > 0 ? 1.3 : 1 / 1.3, timeAt(event.offsetX));
};
canvas.onmousemove = event => {
  if (event.buttons) {
    from -= timeAt(event.movementX) - timeAt(0);
    return draw();
  }
  const lane = lanes[Math.floor((event.offsetY - AXIS + viewport.scrollTop) / LANE)];
  if (!lane) return;
  const [early, late] = [timeAt(event.offsetX - 5), timeAt(event.offsetX + 5)];
  const fault = lane.faults.find(v => v.shown && v.t >= early && v.t <= late);
  const request = lane.shown.findLast(r => r.start <= late && r.end >= early);
  $('detail').textContent = fault ? describeVerdict(fault) : request ? describeRequest(request) : describeLane(lane);
};
$('zoom-in').onclick = () => zoom(0.5);
$('zoom-out').onclick = () => zoom(2);
$('fit').onclick = () => zoom(Infinity);
$('filter').oninput = $('trouble').onchange = applyFilter;
$('more').onclick = listMore;
viewport.onscroll = window.onresize = draw;

$('headline').textContent = head.headline;
$('ending').textContent = head.ending;
head.unmet.forEach(sentence => add($('rules'), 'li', sentence, 'bad'));
head.rules.forEach(line => add($('rules'), 'li', line));
head.notes.forEach(note => add($('notes'), 'li', note));
applyFilter();
