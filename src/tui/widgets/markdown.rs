//! Markdown as wrapped, styled lines.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::{
    style::Style,
    text::{Line, Span},
};

use super::text;
use crate::tui::theme::Role;

/// Longer lines of prose are hard to read.
const MAX_WIDTH: i32 = 110;

pub fn render(source: &str, width: i32) -> Vec<Line<'static>> {
    let mut writer = Writer { width: width.min(MAX_WIDTH), ..Writer::default() };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    Parser::new_ext(source, options).for_each(|event| writer.write(event));
    writer.end_line();
    while writer.lines.pop_if(|line| line.spans.is_empty()).is_some() {}
    writer.lines
}

#[derive(Default)]
struct Writer {
    width: i32,
    lines: Vec<Line<'static>>,
    current: Line<'static>,
    /// One for each open tag.
    styles: Vec<Style>,
    /// What each open quote and list item puts before its next line.
    margins: Vec<String>,
    /// The next number of each open list, or `None` for bullets.
    lists: Vec<Option<u64>>,
    table: Vec<Vec<Line<'static>>>,
}

impl Writer {
    const QUOTE: &'static str = "│ ";

    fn write(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.open(&tag),
            Event::End(tag) => self.close(tag),
            Event::Text(words) | Event::Html(words) | Event::InlineHtml(words) => {
                for part in words.split_inclusive('\n') {
                    self.push(&part.trim_end_matches('\n').replace('\t', "    "), Style::new());
                    if part.ends_with('\n') {
                        self.end_line();
                    }
                }
            }
            Event::Code(code) => self.push(&code, Role::Type.style()),
            Event::SoftBreak => self.push(" ", Style::new()),
            Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.current.push_span(text::repeat("─", self.width, Role::Rule));
                self.end_block();
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: &Tag<'_>) {
        let style = match tag {
            Tag::Heading { .. } | Tag::TableHead | Tag::Strong => Role::Text.style().bold(),
            Tag::Emphasis => Style::new().italic(),
            Tag::Strikethrough => Style::new().crossed_out(),
            Tag::Link { .. } => Role::Text.style().underlined(),
            Tag::CodeBlock(_) => Role::Type.style(),
            _ => Style::new(),
        };
        self.styles.push(self.style().patch(style));
        match tag {
            Tag::BlockQuote(_) => self.indent(Self::QUOTE.to_owned()),
            Tag::CodeBlock(_) => self.indent("  ".to_owned()),
            Tag::List(first) => self.lists.push(*first),
            Tag::Item => {
                let number = self.lists.last_mut().and_then(Option::as_mut);
                let number = number.map(|number| std::mem::replace(number, *number + 1));
                self.indent(number.map_or("• ".to_owned(), |number| format!("{number}. ")));
            }
            Tag::TableHead | Tag::TableRow => self.table.push(Vec::new()),
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Heading(_) => self.end_line(),
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.end_block(),
            TagEnd::Item => self.outdent(),
            TagEnd::BlockQuote(_) | TagEnd::CodeBlock => {
                self.outdent();
                self.end_block();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                if self.lists.is_empty() {
                    self.end_block();
                }
            }
            TagEnd::TableCell => {
                let cell = std::mem::take(&mut self.current);
                self.table.last_mut().into_iter().for_each(|row| row.push(cell.clone()));
            }
            TagEnd::Table => self.end_table(),
            _ => {}
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or(Role::Muted.style())
    }

    fn push(&mut self, words: &str, style: Style) {
        self.current.push_span(Role::Text.span(words).style(self.style().patch(style)));
    }

    fn indent(&mut self, margin: String) {
        self.end_line();
        self.margins.push(margin);
    }

    fn outdent(&mut self) {
        self.end_line();
        self.margins.pop();
    }

    fn end_line(&mut self) {
        if self.current.spans.is_empty() {
            return;
        }
        let room = self.width - text::width_of(&self.margins.concat());
        for row in text::wrap(&std::mem::take(&mut self.current), room.max(8)) {
            self.lines.push(text::prefixed([Role::Faint.span(self.margins.concat())], row));
            for margin in self.margins.iter_mut().filter(|margin| *margin != Self::QUOTE) {
                *margin = " ".repeat(margin.chars().count());
            }
        }
    }

    fn end_block(&mut self) {
        self.end_line();
        if self.lines.last().is_some_and(|line| !line.spans.is_empty()) {
            self.lines.push(Line::default());
        }
    }

    fn end_table(&mut self) {
        let rows = std::mem::take(&mut self.table);
        let widest = |column| rows.iter().filter_map(|row| row.get(column)).map(text::width).max();
        let widths: Vec<_> = (0..).map_while(widest).collect();
        for (index, row) in rows.iter().enumerate() {
            let cells =
                row.iter().zip(&widths).map(|(cell, width)| text::pad(cell.clone(), *width));
            let spans = cells.flat_map(|cell| [Span::raw("   ")].into_iter().chain(cell.spans));
            self.current = spans.skip(1).collect();
            let width = text::width(&self.current).min(self.width);
            self.end_line();
            if index == 0 {
                self.lines.push(text::repeat("─", width, Role::Rule).into());
            }
        }
        self.end_block();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_their_shape() {
        let source = "# Title\nSome *long*\ntext that `wraps`.\n\n1. one two three four\n   - in\n\n\
                      > said\n\n| a | bb |\n| - | - |\n| ccc | d |\n\n```\nx\n\n y\n```";
        let expected = "Title\nSome long text\nthat wraps.\n\n1. one two three\n   four\n   • in\n\n\
                        │ said\n\na     bb\n────────\nccc   d\n\n  x\n\n   y";
        let lines =
            render(source, 18).into_iter().map(|line| line.to_string().trim_end().to_owned());
        assert_eq!(lines.collect::<Vec<_>>().join("\n"), expected);
    }
}
