use std::fs::{self, File};
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::event::{Gap, Record, append};

fn create(path: &Path, max_bytes: u64) -> Writer {
    let file = File::options().read(true).write(true).create_new(true).open(path).unwrap();
    Writer::new(file, path, max_bytes).unwrap()
}

fn chunks(reader: &mut Reader) -> Vec<Located> {
    std::iter::from_fn(|| if let Scan::Chunk(chunk) = reader.scan().unwrap() { Some(chunk) } else { None }).collect()
}

/// Events that hardly compress.
fn noise(first: u64, count: u64) -> Vec<u64> {
    let mut words = Vec::new();
    for number in first..first + count {
        append(&mut words, 0, number, &Gap { lost: number.wrapping_mul(0x9e37_79b9_7f4a_7c15) }, &[]);
    }
    words
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Each event is new, or else the same as one of the last few, which the batch may be told.
    #[test]
    fn columns_give_back_the_records(
        steps in prop::collection::vec((any::<(u32, u64, Vec<u8>)>(), 0..4usize, 1..9), 0..12),
    ) {
        let (mut all, mut batch, mut words) = (Vec::new(), Batch::default(), Vec::new());
        for ((thread, time, tail), back, times) in &steps {
            let period = Some(*back).filter(|back| (1..=all.len()).contains(back));
            for _ in 0..*times {
                let (thread, tail) = period.map_or((*thread, tail), |period| all[all.len() - period]);
                let start = words.len();
                append(&mut words, thread, time.wrapping_mul(start as u64), &Gap::default(), tail);
                batch.push(Record::first(&words[start..]).unwrap(), words[start + 1], period);
                all.push((thread, tail));
            }
        }
        let (packed, mut events) = ([&*batch.records(), &batch.times].concat(), Events::default());
        prop_assert!(events.unpack(&packed, batch.events(), batch.first_time).is_some());
        prop_assert_eq!(spelled_out(&events), words);
    }

    #[test]
    fn rubbish_unpacks_to_whole_records_or_nothing(
        words in prop::collection::vec((0..3u64, 0..2u64, 0..3u64), 0..4),
        count in 0..5u32,
    ) {
        let words = words.into_iter().flat_map(|(length, back, events)| (length | back << 16 | events << 32).to_le_bytes());
        let (bytes, mut events) = (Vec::from_iter(words.chain((0..count).map(|_| 1))), Events::default());
        if events.unpack(&bytes, count, 0).is_some() {
            prop_assert_eq!(events.iter().count(), count as usize);
        }
    }
}

fn spelled_out(events: &Events) -> Vec<u64> {
    events.iter().flat_map(|(record, time)| [&[record.words()[0], time], &record.words()[2..]].concat()).collect()
}

#[test]
fn a_repeat_takes_one_word_and_its_times() {
    let (words, mut batch) = (noise(0, 3), Batch::default());
    let pass = Vec::from_iter(crate::event::records(&words));
    (0..300).for_each(|nth| batch.push(pass[nth % 3], nth as u64, Some(3)));
    assert_eq!((batch.records().len(), batch.times.len()), (3 * 16 + 8, 300));
}

#[test]
fn a_growing_file_yields_each_chunk_once_it_is_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t");
    let (mut writer, mut encoder) = (create(&path, u64::MAX), Encoder::default());
    for first in [0, 5] {
        writer.append(&encoder.events(0, first, &noise(first, 5)).unwrap()).unwrap();
    }
    let whole = fs::read(&path).unwrap();
    fs::write(&path, &whole[..PREAMBLE_BYTES as usize]).unwrap();
    let (mut reader, mut found, mut events) = (Reader::open(&path).unwrap(), Vec::new(), Events::default());
    for length in PREAMBLE_BYTES as usize..=whole.len() {
        fs::write(&path, &whole[..length]).unwrap();
        for chunk in chunks(&mut reader) {
            reader.events(&chunk, &mut events).unwrap();
            found.extend(spelled_out(&events));
        }
    }
    assert_eq!(found, noise(0, 10));
}

#[test]
fn no_flipped_bit_goes_unnoticed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t");
    create(&path, u64::MAX).append(&Encoder::default().events(0, 0, &noise(0, 3)).unwrap()).unwrap();
    let whole = fs::read(&path).unwrap();
    for position in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[position] ^= 1 << (position % 8);
        fs::write(&path, damaged).unwrap();
        if let Ok(mut reader) = Reader::open(&path) {
            assert!(chunks(&mut reader).iter().all(|chunk| reader.contents(chunk).is_err()), "byte {position}");
        }
    }
}

#[test]
fn contents_past_the_limit_are_refused() {
    let words = noise(0, MAX_EVENT_BYTES as u64 / 16);
    assert!(matches!(Encoder::default().events(0, 0, &words), Err(Error::TooLarge { .. })));
}

#[test]
fn trimming_keeps_names_quiet_streams_and_a_checkpoint_to_start_from() {
    const MAX: u64 = 64 << 10;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t");
    let (mut writer, mut encoder) = (create(&path, MAX), Encoder::default());
    let mut write = |chunk: Result<Chunk, Error>| {
        writer.append(&chunk.unwrap()).unwrap();
        assert!(path.metadata().unwrap().len() <= MAX);
    };
    write(encoder.identity(0, &Identity::default()));
    write(encoder.catalog(0, &[(1, Default::default())].into()));
    write(encoder.events(1, 0, &noise(0, 3)));
    write(encoder.identity(0, &Identity { pid: 7, ..Default::default() }));
    for first in (0..100_000).step_by(400) {
        write(encoder.events(0, first, &noise(first, 400)));
        write(encoder.checkpoint(0, first + 400, b"state"));
    }

    let mut reader = Reader::open(&path).unwrap();
    let kept = chunks(&mut reader);
    let start: Vec<_> = kept[..4].iter().map(|chunk| (chunk.header.kind, chunk.header.stream)).collect();
    use ChunkKind as Kind;
    assert_eq!(start, [(Kind::IDENTITY, 0), (Kind::CATALOG, 0), (Kind::EVENTS, 1), (Kind::CHECKPOINT, 0)]);
    assert_eq!(reader.json::<Identity>(&kept[0]).unwrap().pid, 7);
    assert!(kept[3..].windows(2).all(|pair| pair[0].header.end_event() == pair[1].header.first_event));
    assert_eq!(kept.last().unwrap().header.end_event(), 100_000);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}
