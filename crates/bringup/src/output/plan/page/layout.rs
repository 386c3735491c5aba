//! Places a diagram's boxes in columns, and leads each arrow through the gaps of the columns that it passes.

use crate::output::plan::diagram::Diagram;

pub(super) const BOX_WIDTH: f64 = 204.0;
pub(super) const BOX_HEIGHT: f64 = 46.0;
const COLUMN_GAP: f64 = 84.0;
const LANE_HEIGHT: f64 = 2.0;
const ROW_GAP: f64 = 12.0;
const MARGIN: f64 = 8.0;
const SWEEPS: usize = 8;

/// The middle of the left side of a box, or of a lane beside the boxes.
#[derive(Clone, Copy, Default)]
pub(super) struct Point {
    pub(super) x: f64,
    pub(super) y: f64,
}

pub(super) struct Layout {
    /// By node.
    pub(super) boxes: Vec<Point>,
    /// By arrow, from left to right: its box, its lanes and its other box.
    pub(super) routes: Vec<Vec<Point>>,
    pub(super) width: f64,
    pub(super) height: f64,
}

#[derive(Default)]
struct Slot {
    at: Point,
    height: f64,
    neighbours: Vec<usize>,
}

impl Layout {
    pub(super) fn of(diagram: &Diagram) -> Self {
        let mut slots: Vec<Slot> = Vec::new();
        let mut columns = vec![Vec::new(); diagram.nodes.last().map_or(0, |node| node.level + 1)];
        let mut add = |level: usize, height| {
            columns[level].push(slots.len());
            slots.push(Slot { height, ..Slot::default() });
            slots.len() - 1
        };
        diagram.nodes.iter().for_each(|node| _ = add(node.level, BOX_HEIGHT));
        let mut routes: Vec<Vec<usize>> = Vec::new();
        for arrow in &diagram.arrows {
            let (left, right) = (arrow.from.min(arrow.to), arrow.from.max(arrow.to));
            let lanes =
                (diagram.nodes[left].level + 1..diagram.nodes[right].level).map(|level| add(level, LANE_HEIGHT));
            routes.push([left].into_iter().chain(lanes).chain([right]).collect());
        }
        for pair in routes.iter().flat_map(|route| route.windows(2)) {
            slots[pair[0]].neighbours.push(pair[1]);
            slots[pair[1]].neighbours.push(pair[0]);
        }

        let extent = |column: &[usize], slots: &[Slot]| column.iter().map(|slot| slots[*slot].height + ROW_GAP).sum();
        let height = columns.iter().map(|column| extent(column, &slots)).fold(0.0, f64::max);
        let mut x = MARGIN;
        for column in &columns {
            stack(column, &mut slots, height);
            column.iter().for_each(|slot| slots[*slot].at.x = x);
            x += BOX_WIDTH + COLUMN_GAP;
        }
        for column in (0..columns.len()).rev().chain(0..columns.len()).cycle().take(SWEEPS * columns.len()) {
            columns[column].sort_by(|one, other| pull(*one, &slots).total_cmp(&pull(*other, &slots)));
            stack(&columns[column], &mut slots, height);
        }
        Self {
            boxes: slots[..diagram.nodes.len()].iter().map(|slot| slot.at).collect(),
            routes: routes.iter().map(|route| route.iter().map(|slot| slots[*slot].at).collect()).collect(),
            width: (x - COLUMN_GAP + MARGIN).max(0.0),
            height,
        }
    }
}

/// The mean height of what a slot is joined to. One that is joined to nothing sinks.
fn pull(slot: usize, slots: &[Slot]) -> f64 {
    let (sum, number) =
        slots[slot].neighbours.iter().fold((0.0, 0.0), |(sum, number), it| (sum + slots[*it].at.y, number + 1.0));
    if number > 0.0 { sum / number } else { f64::INFINITY }
}

/// Puts each slot as near to its pull as the slots above and below it allow.
fn stack(column: &[usize], slots: &mut [Slot], height: f64) {
    let mut top = 0.0;
    let mut rest: f64 = column.iter().map(|slot| slots[*slot].height + ROW_GAP).sum();
    for slot in column {
        let own = slots[*slot].height + ROW_GAP;
        let start = (pull(*slot, slots) - own / 2.0).min(height - rest).max(top);
        slots[*slot].at.y = start + own / 2.0;
        (top, rest) = (start + own, rest - own);
    }
}
