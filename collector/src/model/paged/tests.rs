use std::collections::BTreeMap;

use super::*;

type Record = (u64, u64);

/// A span's key is its start, so the size serves as the value.
fn assert_same(paged: &Paged<Record>, plain: &BTreeMap<u64, u64>, key: u64) {
    let pair = |(&key, &value): (&u64, &u64)| (key, value);
    assert_eq!(paged.len(), plain.len());
    assert_eq!(paged.get(key).copied(), plain.get_key_value(&key).map(pair));
    assert!(paged.down_from(key).copied().take(70).eq(plain.range(..=key).rev().map(pair).take(70)));
    let keys = key.saturating_sub(100)..key;
    assert_eq!(paged.count(keys.clone()), plain.range(keys).count());
    assert!(paged.up_from(key).copied().take(70).eq(plain.range(key..).map(pair).take(70)));
}

#[test]
fn it_does_what_a_plain_map_does_and_leaves_its_copies_alone() {
    let mut seed = 1u64;
    let mut below = |limit: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) % limit
    };
    let (mut paged, mut plain, mut copies) = (Paged::<Record>::default(), BTreeMap::new(), Vec::new());
    // Rising, falling and scattered keys, each first filling the map and then draining it.
    for (phase, nth) in (0..18).flat_map(|phase| (0..1000).map(move |nth| (phase, nth))) {
        let key = [nth, 999 - nth, below(1000)][phase / 3 % 3];
        let key = if key == 999 { u64::MAX } else { key };
        if below(10) == 0 {
            let lowest = key.saturating_sub(below(150));
            paged.down_from_mut(key, |record| record.0 >= lowest).for_each(|record| record.1 += 1);
            plain.range_mut(lowest..=key).for_each(|(_, value)| *value += 1);
        }
        if phase % 3 == 0 || phase % 3 == 1 && below(8) == 0 {
            paged.insert((key, nth));
            plain.insert(key, nth);
        } else {
            assert_eq!(paged.remove(key), plain.remove_entry(&key));
        }
        assert_same(&paged, &plain, [key, below(1001)][nth as usize % 2]);
        if nth % 331 == 0 {
            copies.push((paged.clone(), plain.clone()));
        }
    }
    for (paged, plain) in copies {
        assert!(paged.iter().copied().eq(plain));
        assert!(paged.pages().all(|page| (1..=PAGE_RECORDS).contains(&page.len())));
    }
}

#[test]
fn a_change_copies_one_page() {
    let original: Paged<Record> = (0..10_000).map(|key| (key, 0)).collect();
    assert!(original.pages().count() < 10_000 / (PAGE_RECORDS - 4));
    let mut copy = original.clone();
    copy.get_mut(5000).unwrap().1 = 1;
    assert!(copy.get_mut(20_000).is_none() && copy.down_from_mut(100, |_| false).next().is_none());
    assert_eq!(original.pages().zip(copy.pages()).filter(|(one, other)| !Arc::ptr_eq(one, other)).count(), 1);
}
