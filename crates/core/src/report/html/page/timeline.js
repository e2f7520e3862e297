// A timeline and its controls.

const MAX_CANVAS_HEIGHT = 478;
const SHORTEST_SPAN_SECONDS = 1e-4;
/** How near to a thing, in pixels, the pointer must be. */
const POINTER_REACH = 5;

class Timeline {
  /** Appends a timeline to `parent`, which must be in the document. */
  constructor(parent, recording) {
    const root = byId('timeline-template').content.firstElementChild.cloneNode(true);
    parent.appendChild(root);
    this.part = name => root.querySelector(`.${name}`);
    this.canvas = root.querySelector('canvas');
    this.viewport = this.part('viewport');

    this.recording = recording;
    this.filter = new TextFilter();
    this.chosenVerdict = null;
    /** The request that the keys have moved to. */
    this.chosenRequest = null;
    // A little room after the end keeps the last mark whole.
    this.wholeSpan = Math.max(recording.duration, 0.001) * 1.02;
    this.view = new View();
    this.view.span = this.wholeSpan;
    this.view.header = AXIS_HEIGHT + markerKinds(recording.markers).length * MARKER_LABEL_HEIGHT;

    // In passthrough the proxy sees no requests, and so no objects.
    if (recording.requests.length === 0) this.part('grouping').value = 'connection';
    this.part('key-event').hidden = recording.events.length === 0;
    this.part('key-restart').hidden = !markerKinds(recording.markers).includes('restart');
    this.listen();
    this.arrange();
  }

  setFilter(filter) {
    this.filter = filter;
    this.arrange();
  }

  /** Zooms to a fault and its retry, and scrolls them into view. */
  goTo(verdict) {
    this.chosenVerdict = verdict;
    this.chosenRequest = verdict.request === null ? null : verdict.victim;
    const reach = Math.max((verdict.retry?.start ?? verdict.t) - verdict.t, 0.05);
    this.viewport.scrollTop = (this.layout.rowOf(verdict) - 2) * LANE_HEIGHT;
    this.viewport.scrollIntoView({ block: 'nearest' });
    this.part('detail').textContent = describeVerdict(verdict);
    this.showTimes(verdict.t - reach, verdict.t + 2 * reach);
  }

  showTimes(from, to) {
    this.view.from = from;
    this.view.span = Math.max(to - from, SHORTEST_SPAN_SECONDS);
    this.draw();
  }

  listen() {
    this.part('grouping').onchange = () => this.arrange();
    this.part('only-trouble').onchange = () => this.arrange();
    this.part('zoom-in').onclick = () => this.zoom(0.5);
    this.part('zoom-out').onclick = () => this.zoom(2);
    this.part('fit').onclick = () => this.showTimes(0, this.wholeSpan);
    this.viewport.onscroll = () => this.draw();
    this.canvas.onkeydown = event => this.onKey(event);
    this.canvas.onwheel = event => this.onWheel(event);
    this.canvas.onmousemove = event => this.onMouseMove(event);
    // This also draws a timeline when it stops being hidden.
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(this.viewport);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.draw());
  }

  arrange() {
    const grouping = this.part('grouping').value === 'object' ? BY_OBJECT : BY_CONNECTION;
    this.layout = new Layout(this.recording, grouping, this.filter, this.part('only-trouble').checked);
    this.part('shown').textContent = `${this.layout.requestCount} of ${this.recording.requests.length} requests`;
    this.fullHeight = this.view.header + Math.max(this.layout.lanes.length, 1) * LANE_HEIGHT;
    this.part('extent').style.height = `${this.fullHeight}px`;
    this.draw();
  }

  draw() {
    this.view.width = this.canvas.clientWidth;
    this.view.height = Math.min(this.fullHeight, MAX_CANVAS_HEIGHT);
    this.view.scrollTop = this.viewport.scrollTop;
    if (this.view.width === 0) return;
    const painter = new Painter(this.canvas, this.view);
    painter.paint(this.layout, this.recording.markers, this.chosenVerdict);
    const lane = this.chosenRequest && this.laneOf(this.chosenRequest);
    if (lane) painter.outline(this.chosenRequest, lane.row);
  }

  laneOf(request) {
    return this.layout.byKey.get(this.layout.grouping.ofRequest(request).key);
  }

  isInView(time) {
    return time >= this.view.from && time <= this.view.from + this.view.span;
  }

  /** What zooming keeps in view: what was chosen, or else a fault, or else the middle. */
  centre() {
    const faults = this.layout.verdicts.map(verdict => verdict.t);
    const chosen = this.chosenVerdict?.t ?? this.chosenRequest?.start;
    return [chosen, ...faults].find(time => this.isInView(time)) ?? this.view.from + this.view.span / 2;
  }

  onKey(event) {
    const actions = {
      ArrowRight: () => this.move(1),
      ArrowLeft: () => this.move(-1),
      f: () => this.goToNextFault(),
      '+': () => this.zoom(0.5),
      '=': () => this.zoom(0.5),
      '-': () => this.zoom(2),
    };
    const action = actions[event.key === 'F' ? 'f' : event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  goToNextFault() {
    const { verdicts } = this.layout;
    if (verdicts.length > 0) this.goTo(verdicts[(verdicts.indexOf(this.chosenVerdict) + 1) % verdicts.length]);
  }

  /** Chooses the next request in time, or the one before. */
  move(direction) {
    const requests = this.layout.lanes.flatMap(lane => lane.requests).sort((a, b) => a.id - b.id);
    let index = requests.indexOf(this.chosenRequest) + direction;
    if (!requests.includes(this.chosenRequest)) index = requests.findIndex(request => request.start >= this.view.from);
    const request = requests[Math.min(Math.max(index, 0), requests.length - 1)];
    if (!request) return;
    this.chosenRequest = request;
    this.chosenVerdict = null;
    this.viewport.scrollTop = (this.laneOf(request).row - 2) * LANE_HEIGHT;
    if (!this.isInView(request.start)) this.view.from = request.start - this.view.span / 2;
    this.part('detail').textContent = `${formatTime(request.start)} ${describeRequest(request)}`;
    this.draw();
  }

  /** Multiplies the span by `factor`, and keeps the time `pivot` where it is. */
  zoom(factor, pivot = this.centre()) {
    const span = Math.max(this.view.span * factor, SHORTEST_SPAN_SECONDS);
    if (span >= this.wholeSpan) {
      this.showTimes(0, this.wholeSpan);
      return;
    }
    const from = pivot - ((pivot - this.view.from) * span) / this.view.span;
    this.showTimes(from, from + span);
  }

  onWheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoom(event.deltaY > 0 ? 1.3 : 1 / 1.3, this.view.timeAt(event.offsetX));
  }

  onMouseMove(event) {
    if (event.buttons) {
      this.view.from -= this.view.timeAt(event.movementX) - this.view.timeAt(0);
      this.draw();
      return;
    }
    const text = this.describeAt(event.offsetX, event.offsetY);
    if (text) this.part('detail').textContent = text;
  }

  describeAt(x, y) {
    const early = this.view.timeAt(x - POINTER_REACH);
    const late = this.view.timeAt(x + POINTER_REACH);
    const isAtPointer = moment => moment.t >= early && moment.t <= late;
    const spansPointer = record => record.start <= late && record.end >= early;
    if (y < this.view.header) return this.recording.markers.find(isAtPointer)?.text;

    const lane = this.layout.lanes[this.view.rowAt(y)];
    if (!lane) return undefined;
    if (x < this.view.gutter) return lane.label;
    const verdict = lane.verdicts.find(isAtPointer);
    if (verdict) return describeVerdict(verdict);
    const texts = [];
    const request = lane.requests.findLast(spansPointer);
    if (request) texts.push(`${formatTime(request.start)} ${describeRequest(request)}`);
    const event = lane.events.find(isAtPointer);
    if (event) texts.push(`${formatTime(event.t)} ${describeEvent(event)}`);
    if (texts.length > 0) return texts.join('\n');
    const connection = lane.connections.findLast(spansPointer);
    return connection ? describeConnection(connection) : lane.label;
  }
}

