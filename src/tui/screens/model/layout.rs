//! Which column each table stands in: facts in the middle, and the others outwards by distance.
//!
//! Tables that are linked other than through a fact go to one side. So a relationship always joins
//! neighbouring columns or stays within one, and never has to pass a table.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::{
    model::{Cardinality, Model},
    tui::widgets::scroll::Motion,
};

#[derive(Debug, Default)]
pub struct Layout {
    /// Indexes of tables, from left to right and from the top down.
    pub columns: Vec<Vec<usize>>,
    /// The index of the facts' column.
    pub middle: usize,
    pub links: Vec<Link>,
}

/// A relationship, with its tables as indexes.
#[derive(Debug, Clone, Copy)]
pub struct Link {
    pub relationship: usize,
    pub from: usize,
    pub to: usize,
}

impl Layout {
    pub fn new(model: &Model) -> Self {
        let index_of = |name: &str| model.tables.iter().position(|table| table.name == name);
        let links = model.relationships.iter().enumerate().filter_map(|(relationship, it)| {
            Some(Link {
                relationship,
                from: index_of(&it.from_table)?,
                to: index_of(&it.to_table)?,
            })
        });
        let mut layout = Self { links: links.collect(), ..Self::default() };
        let facts = layout.facts(model);
        let distances = layout.reach(&facts, &BTreeSet::new());

        let mut places: BTreeMap<i32, Vec<usize>> = BTreeMap::from([(0, facts.clone())]);
        let mut placed: BTreeSet<_> = facts.into_iter().collect();
        let (mut on_left, mut on_right) = (0, 0);
        for &(start, _) in &distances {
            if placed.contains(&start) {
                continue;
            }
            let branch: BTreeSet<_> =
                layout.reach(&[start], &placed).into_iter().map(|it| it.0).collect();
            let (side, load) =
                if on_left <= on_right { (-1, &mut on_left) } else { (1, &mut on_right) };
            for &(table, distance) in distances.iter().filter(|(table, _)| branch.contains(table)) {
                places.entry(side * distance).or_default().push(table);
                *load += i32::from(distance == 1);
            }
            placed.extend(branch);
        }
        let unrelated: Vec<_> = (0..model.tables.len()).filter(|it| !placed.contains(it)).collect();
        for table in unrelated {
            let length = |place: &i32| places.get(place).map_or(0, Vec::len);
            let shortest = places.keys().copied().chain([-1, 1]).min_by_key(length).unwrap_or(0);
            places.entry(shortest).or_default().push(table);
        }
        places.retain(|_, tables| !tables.is_empty());
        layout.middle = places.range(..0).count();
        layout.columns = places.into_values().collect();
        layout
    }

    pub fn central_table(&self) -> usize {
        self.columns.get(self.middle).and_then(|tables| tables.first()).copied().unwrap_or(0)
    }

    pub fn neighbour(&self, table: usize, motion: Motion) -> Option<usize> {
        // Columns are centred on one another, so a place counts from a column's middle.
        let places = (0..).zip(&self.columns).flat_map(|(x, tables)| {
            (0..).zip(tables).map(move |(y, table)| (*table, (x, 2 * y - tables.len() as i32)))
        });
        let (tables, places): (Vec<_>, Vec<_>) = places.unzip();
        let here = tables.iter().position(|other| *other == table)?;
        tables.get(motion.among(&places, here)?).copied()
    }

    /// The tables that look others up and that none looks up, the best connected first. A group of
    /// tables that has none gets its best connected one.
    fn facts(&self, model: &Model) -> Vec<usize> {
        let mut looked_up = BTreeSet::new();
        for (link, relationship) in
            self.links.iter().filter_map(|it| Some((it, model.relationships.get(it.relationship)?)))
        {
            let is_reversed = relationship.from_cardinality == Cardinality::One
                && relationship.to_cardinality == Cardinality::Many;
            looked_up.insert(if is_reversed { link.from } else { link.to });
        }
        let degree = |table: &usize| self.neighbours(*table).count();
        let mut related: Vec<_> =
            (0..model.tables.len()).filter(|table| degree(table) > 0).collect();
        related.sort_by_key(|table| std::cmp::Reverse(degree(table)));
        let mut facts: Vec<_> =
            related.iter().copied().filter(|it| !looked_up.contains(it)).collect();
        let mut reached: BTreeSet<_> =
            self.reach(&facts, &BTreeSet::new()).into_iter().map(|it| it.0).collect();
        for table in related {
            if !reached.contains(&table) {
                facts.push(table);
                reached.extend(self.reach(&[table], &reached).into_iter().map(|it| it.0));
            }
        }
        facts
    }

    /// The tables that can be reached without passing a barred one, nearest first, with their distances.
    fn reach(&self, starts: &[usize], barred: &BTreeSet<usize>) -> Vec<(usize, i32)> {
        let mut seen: BTreeSet<_> = starts.iter().copied().collect();
        let mut queue: VecDeque<_> = starts.iter().map(|table| (*table, 0)).collect();
        let mut reached = Vec::new();
        while let Some((table, distance)) = queue.pop_front() {
            reached.push((table, distance));
            let next =
                self.neighbours(table).filter(|next| !barred.contains(next) && seen.insert(*next));
            queue.extend(next.map(|next| (next, distance + 1)));
        }
        reached
    }

    fn neighbours(&self, table: usize) -> impl Iterator<Item = usize> {
        let ends = self.links.iter().flat_map(|link| [(link.from, link.to), (link.to, link.from)]);
        ends.filter(move |(near, _)| *near == table).map(|(_, far)| far)
    }
}
