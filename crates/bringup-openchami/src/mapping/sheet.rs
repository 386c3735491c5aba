//! Finds the table in a file that a spreadsheet has saved, and the place of each cell.

use std::ops::Range;
use std::sync::Arc;

use bringup_model::{Fault, Source, Span, quoted_list};
use csv::{ReaderBuilder, StringRecord};

use super::Column;
use crate::rules::invalid_mapping::INVALID_MAPPING;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// Lines in which the header is looked for.
const TITLE_LINES: usize = 200;
/// A line with so many known names is the header.
const NAMES_IN_HEADER: usize = 3;

pub(super) struct Sheet {
    pub(super) header: Line,
    /// By position. One that bringup doesn't know is `None`.
    pub(super) columns: Vec<Option<Column>>,
    pub(super) lines: Vec<Line>,
}

#[derive(Clone, Debug)]
pub(super) struct Line {
    pub(super) cells: StringRecord,
    whole: Span,
    separator: u8,
}

impl Line {
    /// The cell's text, or the end of the line if it has no such cell.
    pub(super) fn span(&self, position: usize) -> Span {
        let (text, start) = (self.whole.text().as_bytes(), self.whole.range.start);
        let (mut cell, mut is_quoted, mut passed) = (0..text.len(), false, 0);
        for (at, byte) in text.iter().enumerate() {
            is_quoted ^= *byte == b'"' && text[cell.start] == b'"';
            if *byte == self.separator && !is_quoted {
                if passed == position {
                    cell.end = at;
                    break;
                }
                (cell.start, passed) = (at + 1, passed + 1);
            }
        }
        let Range { start: from, end: to } = if passed == position { cell } else { text.len()..text.len() };
        self.whole.source.span(start + from..start + to)
    }

    /// A quote that is never closed takes the following rows into its cell.
    pub(super) fn swallowing_cell(&self) -> Option<usize> {
        let is_row = |line: &str| line.matches(char::from(self.separator)).count() >= Column::REQUIRED.len() - 1;
        self.cells.iter().position(|cell| cell.lines().skip(1).any(is_row))
    }

    fn columns(&self) -> Vec<Option<Column>> {
        self.cells.iter().map(Column::named).collect()
    }

    fn is_header(&self) -> bool {
        self.cells.iter().filter_map(Column::named).count() >= NAMES_IN_HEADER
    }

    fn is_blank(&self) -> bool {
        self.cells.iter().map(str::trim).find(|cell| !cell.is_empty()).is_none_or(|first| first.starts_with('#'))
    }
}

impl Sheet {
    pub(super) fn read(source: &Arc<Source>) -> Result<Self, Fault> {
        let mut starts = source.text.split_inclusive('\n').take(TITLE_LINES).scan(0, |end, line| {
            *end += line.len();
            Some(*end - line.len()..*end)
        });
        let header = starts.find_map(|range| {
            let mut readings = SEPARATORS.into_iter().filter_map(|it| lines(source, range.clone(), it).next());
            readings.find(Line::is_header)
        });
        let Some(header) = header else {
            let names = quoted_list(Column::REQUIRED.map(Column::name));
            let finding = INVALID_MAPPING.error(format!("`{}` has no header row", source.name));
            let help = format!("start it with a row that names the columns, among them {names}");
            return Err(finding.label(source.span(0..0), "").help(help).into());
        };
        let rest = lines(source, header.whole.range.end..source.text.len(), header.separator);
        // Files that were joined repeat their header.
        let lines = rest.filter(|line| line.cells != header.cells).collect();
        Ok(Self { columns: header.columns(), header, lines })
    }
}

fn lines(source: &Arc<Source>, range: Range<usize>, separator: u8) -> impl Iterator<Item = Line> {
    let text = &source.text[range.clone()];
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).comment(Some(b'#'));
    let (mut reader, mut end) = (builder.from_reader(text.as_bytes()), 0);
    let all = std::iter::from_fn(move || {
        let mut cells = StringRecord::new();
        // Valid UTF-8 in memory, with rows of any length, leaves the reader nothing to fail on.
        reader.read_record(&mut cells).ok().filter(|is_read| *is_read)?;
        let skipped = text[end..].split_inclusive('\n').take_while(|line| line.starts_with(['\n', '#']));
        let start = end + skipped.map(str::len).sum::<usize>();
        end = usize::try_from(reader.position().byte()).ok()?;
        let length = text.get(start..end).unwrap_or_default().trim_end_matches('\n').len();
        let start = range.start + start;
        Some(Line { cells, whole: source.span(start..start + length), separator })
    });
    all.filter(|line| !line.is_blank() || line.swallowing_cell().is_some())
}
