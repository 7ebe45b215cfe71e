//! Work that has been started: polled, waited for, awaited or dropped.

use std::collections::HashSet;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use twinlane::prelude::*;

use crate::repeats::Descent;
use crate::{
    PICKY, assert_unlucky, bytes, contents, counted, kernel, once_on_every_backend, scramble, scrambled,
};

/// Only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);

struct Bell(Sender<()>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.send(()).ok();
    }
}

/// An executor that polls again only when it has been woken.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let (bell, rings) = channel();
    let (waker, mut future) = (Waker::from(Arc::new(Bell(bell))), pin!(future));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            Poll::Pending => rings.recv_timeout(PATIENCE).expect("the future never woke its task"),
        }
    }
}

fn poll_until(mut is_ready: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_ready() {
        assert!(start.elapsed() < PATIENCE, "polling never found the work done");
        thread::sleep(Duration::from_micros(100));
    }
}

const CHURN: &str = "kernel churn(state: read_write u32[1], turns: u32) workgroup(1) {
    var x = state[0];
    for i in 0..turns { x = (x ^ (x >> 7)) * 5 + i; }
    state[0] = x;
}";

/// Starts ever longer dispatches until `is_running` catches one unfinished, and gives that with its results.
/// It never does if starting waits for the end.
fn catch_running(
    backend: &dyn Backend,
    is_running: impl Fn(&mut Pending) -> bool,
) -> (Pending, [Vec<u8>; 1]) {
    for turns in (12..=24).map(|power| 1u32 << power) {
        let config = DispatchConfig::default().with_param("turns", turns);
        let mut pending = backend.dispatch_async(&kernel(CHURN), &[bytes(&[1])], &config).unwrap();
        if is_running(&mut pending) {
            let state = (0..turns).fold(1u32, |x, i| (x ^ (x >> 7)).wrapping_mul(5).wrapping_add(i));
            return (pending, [bytes(&[state])]);
        }
    }
    panic!("every dispatch had ended when `dispatch_async` returned");
}

#[test]
fn a_dispatch_returns_before_its_work_ends_and_ends_with_no_wait() {
    once_on_every_backend(|backend, _| {
        let (mut pending, expected) = catch_running(backend, |pending| !pending.is_ready());
        poll_until(|| pending.is_ready());
        assert!(pending.is_ready());
        assert_eq!(pending.await_result().unwrap(), expected);
    });
}

#[test]
fn a_future_wakes_the_task_that_polled_it_last_and_may_also_be_waited_for_or_dropped() {
    let is_running =
        |pending: &mut Pending| Pin::new(pending).poll(&mut Context::from_waker(Waker::noop())).is_pending();
    once_on_every_backend(|backend, _| {
        drop(catch_running(backend, is_running));
        let (pending, expected) = catch_running(backend, is_running);
        assert_eq!(thread::spawn(|| block_on(pending)).join().unwrap().unwrap(), expected);
        let (pending, expected) = catch_running(backend, is_running);
        assert_eq!(pending.await_result().unwrap(), expected);
    });
}

/// Uses the backend as it is woken, as the task of an executor that polls at once would.
struct Eager(ReferenceBackend, Sender<Vec<u32>>);

impl Wake for Eager {
    fn wake(self: Arc<Self>) {
        let Self(backend, results) = &*self;
        let buffer = backend.allocate(4).unwrap();
        drop(backend.run_async(&Sequence::new().upload(&buffer, &[7u32])).unwrap());
        results.send(contents(backend, &buffer)).ok();
    }
}

#[test]
fn a_waker_may_wait_for_the_backend_that_woke_it() {
    let (backend, (sender, results)) = (ReferenceBackend::default(), channel());
    let waker = Waker::from(Arc::new(Eager(backend.clone(), sender)));
    let _running = catch_running(&backend, |pending| {
        Pin::new(pending).poll(&mut Context::from_waker(&waker)).is_pending()
    });
    assert_eq!(results.recv_timeout(PATIENCE), Ok(vec![7]));
}

#[test]
fn sequences_start_with_no_wait_and_run_in_the_order_of_their_starts() {
    once_on_every_backend(|backend, config| {
        let buffer = backend.upload(&[1u32; 70]).unwrap();
        let start =
            |term| backend.run_async(&Sequence::new().step(scramble(&buffer, term, config)).read(&buffer));
        let (in_flight, count) =
            counted(backend, || Vec::from_iter((0..30).map(|term| (term, start(term).unwrap()))));
        // A backend that runs on the host has a thread of its own, which submits and waits when it gets to it.
        if ["wgpu", "cuda"].contains(&backend.name()) {
            assert_eq!((count.submissions, count.waits), (30, 0));
        }
        block_on(async {
            for (term, pending) in in_flight.into_iter().rev() {
                assert_eq!(pending.await.unwrap().get::<u32>(0).unwrap(), scrambled(&[1; 70], 0..=term));
            }
        });
    });
}

#[test]
fn the_data_of_an_upload_may_change_once_the_sequence_has_started() {
    once_on_every_backend(|backend, _| {
        let (buffer, mut data) = (backend.allocate(4000).unwrap(), vec![5u32; 1000]);
        let pending = backend.run_async(&Sequence::new().upload(&buffer, &data).read(&buffer)).unwrap();
        data.fill(6);
        assert_eq!(pending.await_result().unwrap().get::<u32>(0).unwrap(), [5; 1000]);
    });
}

#[test]
fn a_long_repeat_runs_to_its_end_whatever_becomes_of_its_handle() {
    once_on_every_backend(|backend, config| {
        let start = || {
            let descent = Descent::new(backend, config, 101);
            (backend.run_async(&descent.sequence(descent.until_clear(500, []))).unwrap(), descent)
        };
        let (pending, descent) = start();
        descent.check(backend, &block_on(pending).unwrap(), 101);

        let (mut pending, descent) = start();
        poll_until(|| pending.is_ready());
        descent.check(backend, &pending.await_result().unwrap(), 101);

        let (pending, descent) = start();
        assert_eq!(contents(backend, &descent.next)[0], 0, "a later read sees every round");
        descent.check(backend, &pending.await_result().unwrap(), 101);

        let (pending, descent) = start();
        drop(pending);
        assert_eq!([&descent.current, &descent.next].map(|buffer| contents(backend, buffer)[0]), [1, 0]);
    });
}

#[test]
fn dropped_work_still_runs_and_its_errors_and_bytes_reach_no_other() {
    once_on_every_backend(|backend, config| {
        let (buffer, picky) = (backend.upload(&[1u32; 3]).unwrap(), kernel(PICKY));
        for term in 0..50 {
            drop(
                backend
                    .run_async(&Sequence::new().step(scramble(&buffer, term, config)).read(&buffer))
                    .unwrap(),
            );
            drop(backend.dispatch_async(&picky, &[bytes(&[13; 3])], config).unwrap());
            let input = [bytes(&[100 + term; 3])];
            assert_eq!(backend.dispatch(&picky, &input, config).unwrap(), input);
        }
        assert_eq!(contents(backend, &buffer), scrambled(&[1; 3], 0..50));
    });
}

#[test]
fn a_failed_assert_comes_from_its_own_handle() {
    once_on_every_backend(|backend, config| {
        let start =
            |words: [u32; 2]| backend.dispatch_async(&kernel(PICKY), &[bytes(&words)], config).unwrap();
        let [first, sound, mut last] = [[13, 1], [1, 2], [1, 13]].map(start);
        poll_until(|| last.is_ready());
        assert_unlucky(last.await_result().unwrap_err(), 1);
        assert_eq!(sound.await_result().unwrap(), [bytes(&[1, 2])]);
        assert_unlucky(block_on(first).unwrap_err(), 0);
    });
}

/// Tells which future it is for, and on which thread it was woken.
struct Numbered(usize, Sender<(usize, ThreadId)>);

impl Wake for Numbered {
    fn wake(self: Arc<Self>) {
        self.1.send((self.0, thread::current().id())).ok();
    }
}

/// Polls all, and polls each again when it is woken. Also gives how many threads woke them.
fn await_all<T: Send + 'static>(mut all: Vec<Pending<T>>) -> (Vec<T>, usize) {
    let ((sender, woken), count) = (channel(), all.len());
    let mut poll = |number: usize| {
        let waker = Waker::from(Arc::new(Numbered(number, sender.clone())));
        match Pin::new(&mut all[number]).poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(result) => Some(result.unwrap()),
            Poll::Pending => None,
        }
    };
    let mut results = Vec::from_iter((0..count).map(&mut poll));
    let mut threads = HashSet::new();
    for _ in 0..results.iter().filter(|result| result.is_none()).count() {
        let (number, thread) = woken.recv_timeout(PATIENCE).expect("a future never woke its task");
        threads.insert(thread);
        results[number] = poll(number);
    }
    (results.into_iter().map(Option::unwrap).collect(), threads.len())
}

const MANY: usize = 10_000;

#[test]
fn ten_thousand_sequences_are_awaited_at_once_on_one_thread() {
    once_on_every_backend(|backend, _| {
        let buffer = backend.allocate(4).unwrap();
        let start = |n: usize| backend.run_async(&Sequence::new().upload(&buffer, &[n as u32]).read(&buffer));
        let (outcomes, threads) = await_all((0..MANY).map(start).map(Result::unwrap).collect());
        assert!(outcomes.iter().map(|outcome| outcome.get::<u32>(0).unwrap()[0]).eq(0..MANY as u32));
        assert!(threads <= 1, "{threads} threads");
    });
}

#[test]
fn closures_that_wait_for_each_other_are_all_called() {
    let meeting = Arc::new(std::sync::Barrier::new(100));
    let start = |n: u32| {
        let meeting = Arc::clone(&meeting);
        Pending::new(move || Ok((n, meeting.wait())))
    };
    let (results, _) = await_all((0..100).map(start).collect());
    assert!(results.iter().map(|(n, _)| *n).eq(0..100));
}
