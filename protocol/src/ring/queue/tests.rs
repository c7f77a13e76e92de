use super::consumer::{Consumer, Overwritten};
use super::*;
use crate::event::{Ending, Gap, Outcome, Payload, append, records};

const CAPACITY: usize = 256;

fn ring() -> Ring<'static> {
    let memory: Vec<_> = (0..Ring::bytes(CAPACITY).div_ceil(128)).map(|_| CachePadded([0u8; 128])).collect();
    // SAFETY: the memory is aligned, zeroed, long enough and never freed.
    unsafe { Ring::new(memory.leak().as_mut_ptr().cast(), CAPACITY) }
}

fn push(ring: Ring, thread: u32, number: u64) -> Push {
    ring.push(thread, 0, &Gap { lost: number }, &[7; 40][..number as usize % 41], false)
}

/// As ordinary records.
fn events(consumer: &mut Consumer, ring: Ring, abandon: bool) -> Result<Vec<u64>, Overwritten> {
    let (mut drained, mut words) = (Vec::new(), Vec::new());
    consumer.drain(ring, &mut drained, abandon)?;
    consumer.read(ring, &mut drained, |record, time| {
        words.extend([record.words()[0], time].iter().chain(&record.words()[2..]));
        Ok(())
    })?;
    Ok(words)
}

fn drain(ring: Ring, abandon: bool) -> Vec<(u32, u64)> {
    let words = events(&mut Consumer::new(ring), ring, abandon).unwrap();
    let numbered = records(&words).map(|record| {
        let event = record.event();
        let Payload::Gap(gap, tail) = event.payload else { panic!("{event:?}") };
        assert_eq!(crate::event::text(tail), &[7; 40][..gap.lost as usize % 41]);
        (event.thread, gap.lost)
    });
    numbered.collect()
}

#[test]
fn every_record_of_every_thread_arrives_once_and_in_order() {
    const EACH: u64 = 2000;
    let ring = ring();
    let mut next = [0; 4];
    std::thread::scope(|scope| {
        for thread in 0..4 {
            scope.spawn(move || {
                for number in 0..EACH {
                    while push(ring, thread, number) == Push::Full {
                        std::thread::yield_now();
                    }
                }
            });
        }
        while next != [EACH; 4] {
            for (thread, number) in drain(ring, false) {
                assert_eq!(number, next[thread as usize]);
                next[thread as usize] += 1;
            }
            std::thread::yield_now();
        }
    });
}

#[test]
fn records_behind_killed_producers_are_recovered() {
    let ring = ring();
    push(ring, 0, 1);
    ring.control.head.0.fetch_add(9, Relaxed);
    push(ring, 0, 2);
    let half_written = ring.at(ring.control.head.0.fetch_add(5, Relaxed));
    half_written[0].store(5, Relaxed);
    half_written[2].store(3 | WHOLE, Relaxed);
    push(ring, 0, 3);
    assert_eq!(drain(ring, false), [(0, 1)]);
    assert_eq!(drain(ring, true), [(0, 2), (0, 3)]);
    assert_eq!(ring.lost().load(Relaxed), 2);
}

#[test]
fn a_full_ring_still_takes_a_vital_record() {
    let ring = ring();
    let pushes: Vec<_> = std::iter::repeat_with(|| push(ring, 0, 0)).take_while(|&push| push != Push::Full).collect();
    assert_eq!(pushes.iter().filter(|&&push| push == Push::Filling).count(), 1);
    assert_eq!(ring.push(0, 0, &Gap::default(), &[], true), Push::Done);
    assert_eq!(ring.push(0, 0, &Gap::default(), &[0; 8 * CAPACITY], true), Push::TooLong);
}

#[test]
fn cursors_and_headers_that_no_producer_wrote_are_refused() {
    let stray_writes: [fn(Ring); 6] = [
        |ring| ring.control.head.0.store(CAPACITY as u64 + 1, Relaxed),
        |ring| ring.control.tail.0.store(1, Relaxed),
        |ring| ring.at(0)[0].store(WHOLE, Relaxed),
        |ring| ring.at(0)[0].store(1 | WHOLE, Relaxed),
        |ring| ring.at(0)[0].store(100 | WHOLE, Relaxed),
        |ring| _ = ring.at(0)[0].fetch_or(WHOLE << 1, Relaxed),
    ];
    for (nth, write) in stray_writes.into_iter().enumerate() {
        let (ring, mut words) = (ring(), Vec::new());
        let mut consumer = Consumer::new(ring);
        push(ring, 0, 1);
        write(ring);
        assert_eq!((consumer.drain(ring, &mut words, false), words.len()), (Err(Overwritten), 0), "{nth}");
        consumer.skip(ring);
        assert_eq!(push(ring, 0, 1), Push::Done, "{nth}");
    }
}

#[test]
fn a_repeat_is_the_record_that_last_had_its_number() {
    let (ring, mut unfolded) = (ring(), Vec::new());
    for (thread, time, how) in [(3, 10, Folded::Alone), (4, 20, Folded::WithOutcome)] {
        let mut record = Vec::new();
        append(&mut record, thread, 0, &Gap { lost: time }, &[]);
        ring.define(7, &record);
        ring.repeat(how, 7, time);
        append(&mut unfolded, thread, time, &Gap { lost: time }, &[]);
    }
    append(&mut unfolded, 4, 20, &Outcome::default(), &[]);
    ring.repeat(Folded::Alone, 6, 30);
    let mut consumer = Consumer::new(ring);
    assert_eq!((events(&mut consumer, ring, false), ring.lost().load(Relaxed)), (Ok(unfolded), 1));
    ring.define(0, &[5, 0]);
    assert_eq!(events(&mut consumer, ring, false), Err(Overwritten));
}

#[test]
fn only_a_possible_ending_is_believed() {
    let ring = ring();
    let believed = |ending, code| {
        ring.set_ending(End { ending, code });
        ring.ending() == Some(End { ending, code })
    };
    assert!(believed(Ending::EXITED, 0) && believed(Ending::SIGNALLED, 11));
    assert!(!believed(Ending::EXITED, 256) && !believed(Ending::SIGNALLED, -1) && !believed(Ending::DETACHED, 0));
}
