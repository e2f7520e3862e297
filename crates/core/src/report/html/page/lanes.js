// A run's records, and how they are dealt into the lanes of a timeline.

/** The records of a `Timeline` from timeline.rs, linked to each other. */
class Recording {
  constructor(timeline) {
    this.duration = timeline.duration;
    this.markers = timeline.markers;
    this.requests = unpack(timeline.requests);
    this.connections = unpack(timeline.connections);
    this.events = unpack(timeline.events);
    this.verdicts = unpack(timeline.verdicts);

    const requests = new Map(this.requests.map(request => [request.id, request]));
    const connections = new Map(this.connections.map(connection => [connection.id, connection]));
    for (const event of this.events) event.conn = requests.get(event.request)?.conn;
    for (const verdict of this.verdicts) {
      // A journal that was cut short may lack the victim or the retry.
      const records = verdict.request === null ? connections : requests;
      verdict.victim = records.get(verdict.request ?? verdict.conn);
      verdict.retry = records.get(verdict.firstRetry);
      if (verdict.victim) verdict.victim.fault = verdict;
      if (verdict.retry) verdict.retry.cause = verdict;
    }
  }
}

function describeVerdict(verdict) {
  const text = `${verdict.rule}: ${verdict.fault} on ${verdict.target}: ${verdict.sentence}.`;
  return `${text} ${verdict.victim?.userAgent ?? ''}`;
}

function describeRequest(request) {
  let text = `${request.text}. ${request.path}, ${describeEnd(request)}. ${request.userAgent}`;
  if (request.fault) {
    text += ` Fault: ${request.fault.rule}, ${request.fault.fault}; ${request.fault.sentence}.`;
  }
  if (request.cause) text += ` A retry after ${request.cause.rule}.`;
  return text;
}

function describeConnection(connection) {
  const process = connection.process ? ` from ${connection.process}` : '';
  return `connection ${connection.id}${process}, ALPN ${connection.alpn}, ${describeEnd(connection)}`;
}

function describeEvent(event) {
  return event.text;
}

function describeEnd(record) {
  if (record.atStop) return 'open until the proxy stopped';
  const endings = {
    complete: 'complete',
    injected: 'ended by a fault',
    client: 'ended by the client',
    upstream: 'ended by the upstream',
  };
  return endings[record.endedBy];
}

function isTrouble(record) {
  return Boolean(record.fault || record.cause || record.isRealError);
}

/** One row of a timeline. The lanes of one `family` stay together. */
class Lane {
  constructor(label, family) {
    this.label = label;
    this.family = family;
    this.requests = [];
    this.connections = [];
    this.events = [];
    this.verdicts = [];
  }

  /** 0 for a lane with a fault, 1 for one with a write, and 2 for the rest. */
  get rank() {
    if (this.verdicts.length > 0) return 0;
    const isChatter = this.family.startsWith('leases') || this.family.startsWith('events');
    return !isChatter && this.requests.some(request => request.isWrite) ? 1 : 2;
  }
}

/** A lane for each object and each collection. Resources with faults come first, then those with writes. */
const BY_OBJECT = {
  ofRequest: objectPlace,
  ofEvent: objectPlace,
  ofConnection: () => ({ key: 'connections', label: 'connections', family: 'connections' }),
  // Only a connection that something happened to says anything about the objects.
  showsConnection: isTrouble,
  sort(lanes) {
    const families = new Map();
    for (const lane of lanes) {
      if (!families.has(lane.family)) families.set(lane.family, { rank: lane.rank, lanes: [] });
      const family = families.get(lane.family);
      family.rank = Math.min(family.rank, lane.rank);
      family.lanes.push({ lane, rank: lane.rank });
    }
    const byRank = (a, b) => a.rank - b.rank;
    const ranked = [...families.values()].sort(byRank);
    return ranked.flatMap(family => family.lanes.sort(byRank).map(entry => entry.lane));
  },
};

/** A lane for each connection, in the order that they were made. */
const BY_CONNECTION = {
  ofRequest: request => connectionPlace(request.conn),
  ofEvent: event => connectionPlace(event.conn),
  ofConnection: connection => connectionPlace(connection.id),
  showsConnection: () => true,
  sort(lanes) {
    for (const lane of lanes) {
      const [connection] = lane.connections;
      if (connection) lane.label += ` ${connection.process ?? ''} ${connection.alpn}`;
    }
    return lanes.sort((a, b) => Number(a.family) - Number(b.family));
  },
};

const OUTAGES = { key: 'outages', label: 'outages', family: '0' };

function objectPlace({ resource, group, namespace, object }) {
  if (resource === '') return { key: 'paths', label: 'discovery and other paths', family: 'paths' };
  const family = `${resource}.${group}`;
  let label = `all ${resource}`;
  if (object !== '') {
    label = `${resource} ${object}`;
  }
  if (namespace !== '' && namespace !== 'default') label += ` in ${namespace}`;
  return { key: `${family} ${label}`, label, family };
}

function connectionPlace(id) {
  if (id === undefined) return { key: 'open', label: 'open watches', family: '0' };
  return { key: id, label: `#${id}`, family: String(id) };
}

/** The records that pass a filter, dealt into lanes. */
class Layout {
  constructor(recording, grouping, filter, onlyTrouble) {
    this.byKey = new Map();
    this.requestCount = 0;

    for (const request of recording.requests) {
      if ((!onlyTrouble || isTrouble(request)) && filter.passes(request, describeRequest)) {
        this.laneAt(grouping.ofRequest(request)).requests.push(request);
        this.requestCount++;
      }
    }
    for (const event of recording.events) {
      if (!onlyTrouble && filter.passes(event, describeEvent)) {
        this.laneAt(grouping.ofEvent(event)).events.push(event);
      }
    }
    this.verdicts = recording.verdicts.filter(verdict => filter.passes(verdict, describeVerdict));
    for (const verdict of this.verdicts) {
      this.laneAt(placeOfVerdict(verdict, grouping)).verdicts.push(verdict);
    }
    for (const connection of recording.connections.filter(grouping.showsConnection)) {
      const place = grouping.ofConnection(connection);
      const isWanted = (!onlyTrouble || isTrouble(connection)) && filter.passes(connection, describeConnection);
      if (isWanted || this.byKey.has(place.key)) this.laneAt(place).connections.push(connection);
    }

    this.lanes = grouping.sort([...this.byKey.values()]);
    for (const [row, lane] of this.lanes.entries()) lane.row = row;
    this.grouping = grouping;
    this.retries = this.findRetries();
  }

  rowOf(verdict) {
    return this.byKey.get(placeOfVerdict(verdict, this.grouping).key).row;
  }

  laneAt({ key, label, family }) {
    if (!this.byKey.has(key)) this.byKey.set(key, new Lane(label, family));
    return this.byKey.get(key);
  }

  /** An arrow from each fault to its first retry, where the retry's lane is shown. */
  findRetries() {
    const arrows = [];
    for (const verdict of this.verdicts.filter(verdict => verdict.retry)) {
      const { ofConnection, ofRequest } = this.grouping;
      const place = verdict.request === null ? ofConnection(verdict.retry) : ofRequest(verdict.retry);
      const lane = this.byKey.get(place.key);
      if (lane) {
        arrows.push({ from: verdict.t, fromRow: this.rowOf(verdict), to: verdict.retry.start, toRow: lane.row });
      }
    }
    return arrows;
  }
}

function placeOfVerdict(verdict, grouping) {
  if (verdict.conn === null) return OUTAGES;
  if (verdict.request !== null && verdict.victim) return grouping.ofRequest(verdict.victim);
  return grouping.ofConnection({ id: verdict.conn });
}

