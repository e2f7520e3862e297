// Paints the part of a timeline that is in view.

// Sizes, in CSS pixels.
const LANE_HEIGHT = 22;
const AXIS_HEIGHT = 22;
const MARKER_LABEL_HEIGHT = 16;
const MAX_GUTTER_WIDTH = 250;
const MAX_ARROWS = 2000;

/** Which times and lanes a canvas shows, and where. */
class View {
  constructor() {
    this.from = 0;
    this.span = 1;
    this.width = 0;
    this.height = 0;
    this.scrollTop = 0;
    /** The height of the axis and the markers' labels, which do not scroll. */
    this.header = AXIS_HEIGHT;
  }

  /** The width of the lanes' labels. */
  get gutter() {
    return Math.min(MAX_GUTTER_WIDTH, this.width * 0.3);
  }

  x(time) {
    return this.gutter + ((time - this.from) / this.span) * (this.width - this.gutter);
  }

  timeAt(x) {
    return this.from + ((x - this.gutter) / (this.width - this.gutter)) * this.span;
  }

  y(row) {
    return this.header + (row + 0.5) * LANE_HEIGHT - this.scrollTop;
  }

  rowAt(y) {
    return Math.floor((y - this.header + this.scrollTop) / LANE_HEIGHT);
  }
}

/** Paints one frame. It skips what would fall on a pixel already painted, so a long run stays quick. */
class Painter {
  constructor(canvas, view) {
    canvas.width = view.width * devicePixelRatio;
    canvas.height = view.height * devicePixelRatio;
    canvas.style.height = `${view.height}px`;
    this.view = view;
    this.style = getComputedStyle(document.body);
    this.pen = canvas.getContext('2d');
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = '12px system-ui, sans-serif';
    this.pen.textBaseline = 'middle';
    this.pen.lineWidth = 1.5;
  }

  paint(layout, markers, chosenVerdict) {
    const firstRow = this.view.rowAt(this.view.header);
    const lastRow = this.view.rowAt(this.view.height);
    const lanes = layout.lanes.slice(Math.max(firstRow, 0), lastRow + 1);
    for (const lane of lanes) this.band(lane, this.view.width);
    for (const marker of markers) this.markerLine(marker);
    for (const lane of lanes) this.traffic(lane);
    this.arrows(layout.retries, firstRow, lastRow);
    for (const lane of lanes) {
      this.trouble(lane, chosenVerdict);
      this.label(lane);
    }
    this.axis();
    this.markerLabels(markers);
  }

  band(lane, width) {
    this.use(lane.row % 2 ? 'band' : 'paper');
    this.pen.fillRect(0, this.view.y(lane.row) - LANE_HEIGHT / 2, width, LANE_HEIGHT);
  }

  traffic(lane) {
    const y = this.view.y(lane.row);
    const isInjected = request => request.endedBy === 'injected' && !request.atStop;
    this.bars('line', lane.connections, y, () => 3);
    this.bars('ok', lane.requests.filter(request => request.isEndless), y, thickness);
    this.bars('ok', lane.requests.filter(request => !request.isEndless && !request.isWrite), y, thickness);
    this.bars('write', lane.requests.filter(request => request.isWrite), y, thickness);
    this.bars('injected', lane.requests.filter(isInjected), y, thickness);
    this.use('event');
    for (const event of this.onePerPixel(lane.events, event => event.t)) {
      this.pen.beginPath();
      this.pen.arc(this.view.x(event.t), y + 7, 3, 0, 2 * Math.PI);
      this.pen.fill();
    }
  }

  bars(colour, records, y, thicknessOf) {
    this.use(colour);
    let paintedUpTo = -Infinity;
    for (const record of records) {
      const left = Math.max(this.view.x(record.start), this.view.gutter);
      const right = Math.min(this.view.x(record.end), this.view.width);
      if (right >= left && right >= paintedUpTo + 1) {
        const thickness = thicknessOf(record);
        this.pen.fillRect(left, y - thickness / 2, Math.max(right - left, 3), thickness);
        paintedUpTo = right;
      }
    }
  }

  arrows(retries, firstRow, lastRow) {
    const { view, pen } = this;
    const isInView = ({ from, to, fromRow, toRow }) => {
      const crossesRows = Math.max(fromRow, toRow) >= firstRow && Math.min(fromRow, toRow) <= lastRow;
      return crossesRows && from <= view.from + view.span && to >= view.from;
    };
    this.use('retry');
    for (const arrow of retries.filter(isInView).slice(0, MAX_ARROWS)) {
      const start = { x: view.x(arrow.from), y: view.y(arrow.fromRow) };
      const tip = { x: view.x(arrow.to), y: view.y(arrow.toRow) };
      let bend = { x: start.x, y: tip.y };
      if (arrow.fromRow === arrow.toRow) bend = { x: (start.x + tip.x) / 2, y: start.y - LANE_HEIGHT * 0.8 };
      pen.beginPath();
      pen.moveTo(start.x, start.y);
      pen.quadraticCurveTo(bend.x, bend.y, tip.x, tip.y);
      pen.stroke();
      this.trace(tip.x, tip.y, [[1, 0], [-5, -4], [-5, 4]]);
      pen.fill();
    }
  }

  /** The real errors and the faults, which go on top of all else. */
  trouble(lane, chosenVerdict) {
    const y = this.view.y(lane.row);
    const errors = [...lane.requests, ...lane.connections].filter(record => record.isRealError);
    this.use('real');
    for (const error of this.onePerPixel(errors, error => error.end)) {
      this.trace(this.view.x(error.end), y, [[-4, -4], [4, 4], [0, 0], [-4, 4], [4, -4]]);
      this.pen.stroke();
    }
    for (const verdict of this.onePerPixel(lane.verdicts, verdict => verdict.t)) {
      this.trace(this.view.x(verdict.t), y, [[-6, 0], [0, -7], [6, 0], [0, 7], [-6, 0]]);
      this.use('injected');
      this.pen.fill();
      this.use(verdict === chosenVerdict ? 'ink' : 'paper');
      this.pen.stroke();
    }
  }

  /** Marks the request that the keys have moved to. */
  outline(request, row) {
    const left = Math.max(this.view.x(request.start), this.view.gutter);
    const right = Math.min(this.view.x(request.end), this.view.width);
    const top = this.view.y(row) - LANE_HEIGHT / 2;
    if (right < left || top < this.view.header) return;
    this.use('ink');
    this.pen.strokeRect(left - 3, top + 1, Math.max(right - left, 3) + 6, LANE_HEIGHT - 2);
  }

  label(lane) {
    const width = this.view.gutter - 7;
    this.band(lane, width);
    this.use(lane.verdicts.length > 0 ? 'ink' : 'faint');
    this.pen.fillText(this.shortened(lane.label, width - 10), 8, this.view.y(lane.row));
  }

  axis() {
    const { view, pen } = this;
    this.use('paper');
    pen.fillRect(0, 0, view.width, view.header);
    this.use('faint');
    // About one tick to every 90 pixels, at a multiple of 1, 2 or 5.
    const least = (view.span * 90) / Math.max(view.width - view.gutter, 90);
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * [1, 2, 5, 10].find(factor => factor * decade >= least);
    for (let tick = Math.ceil(Math.max(view.from, 0) / step); tick * step < view.from + view.span; tick++) {
      const x = view.x(tick * step);
      pen.fillRect(x, 5, 1, AXIS_HEIGHT - 10);
      pen.fillText(`${Number((tick * step).toPrecision(9))}s`, x + 4, AXIS_HEIGHT / 2);
    }
  }

  markerLine(marker) {
    const x = this.view.x(marker.t);
    if (x < this.view.gutter) return;
    this.use(markerColour(marker));
    this.pen.setLineDash(marker.kind === 'restart' ? [] : [3, 3]);
    this.trace(x, 0, [[0, 0], [0, this.view.height]]);
    this.pen.stroke();
    this.pen.setLineDash([]);
  }

  /** Each kind of marker has a row of labels, and each label has the room up to the next. */
  markerLabels(markers) {
    const { view, pen } = this;
    for (const [row, kind] of markerKinds(markers).entries()) {
      const y = AXIS_HEIGHT + (row + 0.5) * MARKER_LABEL_HEIGHT;
      const ofKind = markers.filter(marker => marker.kind === kind);
      for (const [index, marker] of ofKind.entries()) {
        const x = view.x(marker.t);
        // A step that began before the view is still the current one.
        if (x < view.gutter && kind !== 'step') continue;
        const left = Math.max(x, view.gutter) + 4;
        const right = index + 1 < ofKind.length ? view.x(ofKind[index + 1].t) : view.width;
        this.use(markerColour(marker));
        if (x >= view.gutter) pen.fillRect(x - 0.75, y - 6, 1.5, view.header - y + 6);
        pen.fillText(this.shortened(marker.label, right - left - 2), left, y);
      }
    }
  }

  /** Cuts the middle out of `text` until it fits, since names tend to differ at their ends. */
  shortened(text, width) {
    if (this.pen.measureText(text).width <= width) return text;
    for (let kept = Math.min(Math.floor(text.length / 2), 40); kept >= 2; kept--) {
      const shorter = `${text.slice(0, kept)}…${text.slice(-kept)}`;
      if (this.pen.measureText(shorter).width <= width) return shorter;
    }
    return '';
  }

  onePerPixel(records, timeOf) {
    const kept = [];
    let lastX = -Infinity;
    for (const record of records) {
      const x = this.view.x(timeOf(record));
      if (x >= this.view.gutter && x <= this.view.width && Math.abs(x - lastX) >= 1) {
        kept.push(record);
        lastX = x;
      }
    }
    return kept;
  }

  /** Begins a path through points that are given as offsets from (x, y). */
  trace(x, y, offsets) {
    this.pen.beginPath();
    for (const [dx, dy] of offsets) this.pen.lineTo(x + dx, y + dy);
  }

  /** Takes up one of the colours of style.css. */
  use(colour) {
    const value = this.style.getPropertyValue(`--${colour}`);
    this.pen.fillStyle = value;
    this.pen.strokeStyle = value;
  }
}

function thickness(request) {
  if (request.isEndless) return 3;
  return request.isWrite ? 14 : 10;
}

function markerKinds(markers) {
  return ['step', 'restart'].filter(kind => markers.some(marker => marker.kind === kind));
}

function markerColour(marker) {
  return marker.kind === 'restart' ? 'restart' : 'faint';
}

