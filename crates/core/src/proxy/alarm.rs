//! Wakes a task at a given instant, more exactly than tokio does.
//!
//! tokio rounds a deadline up to a whole millisecond, and then its wait for I/O too. That would double
//! a `latency` of 1 ms. So tokio times all of a wait but its end, and a thread times that.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use tokio::time::{Sleep, sleep_until};

/// The most by which tokio's timers are late on an idle machine.
const LAST_STRETCH: Duration = Duration::from_millis(2);

/// Its thread starts when it is first needed, and ends when this is dropped.
#[derive(Default)]
pub struct Alarms {
    orders: OnceLock<Sender<(Instant, Waker)>>,
}

/// One task's timer.
#[derive(Default)]
pub struct Timer {
    sleep: Option<Pin<Box<Sleep>>>,
    /// The deadline for which an alarm was last set.
    alarm: Option<Instant>,
}

impl Timer {
    /// Has the task woken at `deadline`. It may be ready or woken sooner, so the task must look at
    /// the clock.
    pub fn poll(&mut self, deadline: Instant, alarms: &Alarms, task: &mut Context) -> Poll<()> {
        let left = deadline.saturating_duration_since(Instant::now());
        let mut wake_at = deadline;
        if left > LAST_STRETCH {
            wake_at -= LAST_STRETCH;
        } else if !left.is_zero() && self.alarm != Some(deadline) {
            self.alarm = Some(deadline);
            alarms.set(deadline, task.waker().clone());
        }
        let sleep = self
            .sleep
            .get_or_insert_with(|| Box::pin(sleep_until(wake_at.into())));
        sleep.as_mut().reset(wake_at.into());
        sleep.as_mut().poll(task)
    }
}

impl Alarms {
    /// If the thread could not start, tokio's timer still wakes the task.
    fn set(&self, time: Instant, waker: Waker) {
        let orders = self.orders.get_or_init(|| {
            let (orders, inbox) = mpsc::channel();
            _ = thread::Builder::new()
                .name("alarms".into())
                .spawn(move || ring(&inbox));
            orders
        });
        _ = orders.send((time, waker));
    }
}

fn ring(inbox: &Receiver<(Instant, Waker)>) {
    let mut waiting: BTreeMap<Instant, Vec<Waker>> = BTreeMap::new();
    loop {
        let now = Instant::now();
        while let Some(first) = waiting.first_entry()
            && *first.key() <= now
        {
            first.remove().into_iter().for_each(Waker::wake);
        }
        let until_next = match waiting.keys().next() {
            Some(next) => *next - now,
            None => Duration::MAX,
        };
        match inbox.recv_timeout(until_next) {
            Ok((time, waker)) => waiting.entry(time).or_default().push(waker),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::task::Wake;

    use super::*;

    struct Bell(Instant, Sender<(Instant, Instant)>);

    impl Wake for Bell {
        fn wake(self: Arc<Self>) {
            self.1.send((self.0, Instant::now())).unwrap();
        }
    }

    #[test]
    fn each_alarm_rings_no_sooner_than_its_time_and_waits_for_no_later_one() {
        let alarms = Alarms::default();
        let (bells, rung) = mpsc::channel();
        let start = Instant::now();
        for milliseconds in [3_600_000, 2, 1, 1, 0] {
            let time = start + Duration::from_millis(milliseconds);
            alarms.set(time, Arc::new(Bell(time, bells.clone())).into());
        }
        for _ in 0..4 {
            let (set_for, rang) = rung.recv().unwrap();
            assert!(rang >= set_for);
        }
    }
}
