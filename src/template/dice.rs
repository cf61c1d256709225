//! Seeded random choices.

use std::ops::RangeInclusive;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// What dice are thrown for. Each purpose has its own sequences.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Person,
    Contact,
    Place,
    Street,
    Product,
    Day,
    Order,
}

pub(super) struct Dice(Xoshiro256PlusPlus);

impl Dice {
    /// The same purpose, key and revision always give the same throws.
    pub(super) fn new(purpose: Purpose, key: u32, revision: u32) -> Self {
        let seed = (purpose as u64) << 56 | u64::from(revision) << 32 | u64::from(key);
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub(super) fn between(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.0.random_range(range)
    }

    pub(super) fn percent(&mut self, chance: u32) -> bool {
        self.between(1..=100) <= chance
    }

    /// A number under `count`, the small ones far more often.
    pub(super) fn skewed(&mut self, count: u32) -> u32 {
        let fraction: f64 = self.0.random();
        (fraction * fraction * f64::from(count)) as u32
    }

    /// One of the entries in a list with commas.
    pub(super) fn pick(&mut self, list: &'static str) -> &'static str {
        let position = self.between(0..=list.matches(',').count() as u32);
        list.split(',').nth(position as usize).unwrap_or_default().trim()
    }

    /// One of the items, the early ones far more often.
    pub(super) fn favour<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.skewed(items.len() as u32) as usize)
    }

    pub(super) fn guid(&mut self) -> String {
        let bytes = self.0.random::<u128>().to_le_bytes();
        format!("{:X}", uuid::Builder::from_random_bytes(bytes).into_uuid())
    }
}
