use super::*;
use crate::fault::Backlog;
use crate::fault::Fixture;
use crate::profile::{ClientFacts, Profile, Stage};
use crate::schedule::Plan;

fn plan(rules: &str) -> Plan {
    let rules = rules.replace("fault:", "at: connection, fault:");
    let text = format!("rules: [{rules}]");
    let profile = Profile::parse("f", text.as_bytes(), None).unwrap();
    Plan::new(0, String::new(), profile, 1, Duration::ZERO, None)
}

/// Plays `arrivals` of (millisecond, bytes) through a connection's gate on a clock that jumps.
/// The result lists what left the gate, as `bytes@millisecond` or `fault@millisecond`.
fn play(rules: &str, arrivals: &[(u64, usize)]) -> String {
    let plan = plan(rules);
    let fixture = Fixture::new(ClientFacts::default());
    let mut cx = fixture.context(&plan, Duration::ZERO);
    let picks = plan.select(Stage::Connection, &cx.subject(), cx.now, |_| true);
    let mut gate = Gate::new(picks, None, cx.now);
    let mut arrivals = arrivals
        .iter()
        .map(|(at, size)| (Duration::from_millis(*at), *size))
        .peekable();
    let mut backlog = Backlog::default();
    let mut story = Vec::new();
    loop {
        while let Some((at, size)) = arrivals.next_if(|(at, _)| *at <= cx.now) {
            backlog.push(&vec![0; size], at);
        }
        let count = match gate.step(&cx) {
            GateStep::Do(fault) => {
                story.push(format!("{}@{}", fault.name(), cx.now.as_millis()));
                break;
            }
            GateStep::Open => gate.allowance(backlog.arrivals(), true, &cx),
            GateStep::Held => 0,
        };
        if count > 0 {
            backlog.consume(count);
            gate.passed(count, &cx);
            story.push(format!("{count}@{}", cx.now.as_millis()));
            continue;
        }
        let next_arrival = arrivals.peek().map(|(at, _)| *at);
        match earliest(gate.deadline(), next_arrival) {
            Some(next) => cx.now = next,
            None => break,
        }
    }
    story.join(" ")
}

#[test]
fn bytes_that_serve_a_latency_are_absorbed_up_to_a_limit_and_until_they_are_due() {
    let plan = plan("{fault: {latency: 200ms}}");
    let fixture = Fixture::new(ClientFacts::default());
    let mut cx = fixture.context(&plan, Duration::ZERO);
    let picks = plan.select(Stage::Connection, &cx.subject(), cx.now, |_| true);
    let mut gate = Gate::new(picks, None, cx.now);
    gate.step(&cx);
    let mut backlog = Backlog::default();
    backlog.push(&vec![0; 20 << 20], cx.now);
    assert_eq!(gate.absorb(backlog.arrivals(), &cx), 20 << 20);
    cx.now = Duration::from_millis(100);
    backlog.push(&vec![0; 15 << 20], cx.now);
    assert_eq!(gate.absorb(backlog.arrivals(), &cx), 32 << 20);
    cx.now = Duration::from_millis(200);
    assert_eq!(gate.absorb(backlog.arrivals(), &cx), 15 << 20);
}

#[test]
fn latency_caps_no_rate() {
    let arrivals = [(0, 4_000_000), (1, 4_000_000), (2, 4_000_000)];
    assert_eq!(
        play("{fault: {latency: 200ms}}", &arrivals),
        "4000000@200 4000000@201 4000000@202"
    );
}

#[test]
fn triggers_fire_at_their_exact_point() {
    assert_eq!(
        play("{after: {bytes: 15}, fault: eof}", &[(0, 10), (5, 10)]),
        "10@0 5@5 eof@5"
    );
    assert_eq!(
        play("{after: {time: 1s}, fault: eof}", &[(900, 1)]),
        "1@900 eof@1000"
    );
    assert_eq!(
        play("{after: {idle: 4m}, fault: eof}", &[(200_000, 1)]),
        "1@200000 eof@440000"
    );
    assert_eq!(
        play(
            "{during: {from: 1s}, after: {bytes: 5}, fault: eof}",
            &[(0, 9), (1500, 9)]
        ),
        "9@0 5@1500 eof@1500"
    );
    assert_eq!(
        play(
            "{during: {for: 1s}, after: {time: 2s}, fault: eof}",
            &[(3000, 1)]
        ),
        "1@3000"
    );
}

#[test]
fn a_gate_that_runs_late_fires_what_was_due_in_a_window_that_has_shut() {
    for (trigger, was_due) in [
        ("during: {from: 1s, for: 100ms}", true),
        ("during: {from: 1s, for: 1s}, after: {time: 500ms}", true),
        ("during: {for: 1s}, after: {idle: 500ms}", true),
        ("during: {from: 1s, for: 1s}, after: {time: 2s}", false),
        ("during: {for: 1s, period: 2s}, after: {bytes: 1}", false),
        ("during: {from: 10s}", false),
    ] {
        let plan = plan(&format!("{{{trigger}, fault: eof}}"));
        let fixture = Fixture::new(ClientFacts::default());
        let mut cx = fixture.context(&plan, Duration::ZERO);
        let picks = plan.select(Stage::Connection, &cx.subject(), cx.now, |_| true);
        let mut gate = Gate::new(picks, None, cx.now);
        assert!(matches!(gate.step(&cx), GateStep::Open));
        cx.now = Duration::from_secs(9);
        let has_fired = matches!(gate.step(&cx), GateStep::Do(Fault::Eof));
        assert_eq!(has_fired, was_due, "{trigger}");
    }
}

#[test]
fn a_window_that_passes_during_a_delay_is_not_made_up_for() {
    let rules = "{fault: {delay: 3s}}, {during: {from: 1s, for: 1s}, fault: eof}";
    assert_eq!(play(rules, &[(0, 1)]), "1@3000");
}

#[test]
fn latencies_add_up_and_count_from_arrival() {
    assert_eq!(
        play(
            "{fault: {latency: 100ms}}, {fault: {latency: 50ms}}",
            &[(0, 1), (10, 2)]
        ),
        "1@150 2@160"
    );
    assert_eq!(
        play(
            "{during: {for: 1s}, fault: {latency: 100ms}}",
            &[(0, 1), (2000, 2)]
        ),
        "1@100 2@2000"
    );
}

#[test]
fn a_throttle_keeps_its_rate() {
    assert_eq!(
        play("{fault: {throttle: 200}}", &[(0, 35)]),
        "10@0 10@50 10@100 5@150"
    );
}

#[test]
fn delays_add_up_and_the_first_ending_wins() {
    assert_eq!(
        play(
            "{fault: [{delay: 1s}, reset]}, {fault: eof}, {fault: {delay: 2s}}",
            &[(0, 1)]
        ),
        "reset@3000"
    );
    assert_eq!(
        play(
            "{after: {time: 2s}, fault: reset}, {after: {time: 1s}, fault: eof}",
            &[]
        ),
        "eof@1000"
    );
    assert_eq!(
        play("{fault: stall}, {after: {time: 1s}, fault: eof}", &[(0, 1)]),
        ""
    );
}
