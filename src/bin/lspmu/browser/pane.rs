//! Turns the text that the commands print into lines on the screen, so that it is worded and escaped in one place.

use std::cell::RefCell;
use std::io::{self, Write};
use std::rc::Rc;

use anstream::adapter::WinconBytes;
use anstyle::Effects;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};

use crate::render::{Out, Text};

#[derive(Clone, Default)]
struct Written(Rc<RefCell<Vec<u8>>>);

impl Write for Written {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What `write` prints on a terminal that is like `model`, and `width` columns wide.
pub fn lines(model: &Out, width: u16, write: impl FnOnce(&mut Out) -> io::Result<()>) -> Vec<Line<'static>> {
    let written = Written::default();
    let mut out = model.alike(written.clone());
    out.width = Some(width.into());
    write(&mut out).and_then(|()| out.flush()).expect("memory can be written to");
    let bytes = written.0.borrow();
    let line = |bytes| {
        WinconBytes::new().extract_next(bytes).map(|(style, text)| Span::styled(text, converted(style))).collect()
    };
    bytes.strip_suffix(b"\n").into_iter().flat_map(|all| all.split(|&byte| byte == b'\n')).map(line).collect()
}

/// It is not wrapped.
pub fn line(model: &Out, text: &Text) -> Line<'static> {
    lines(model, u16::MAX, |out| out.line(text)).pop().unwrap_or_default()
}

fn converted(style: anstyle::Style) -> Style {
    let effects =
        [(Effects::BOLD, Modifier::BOLD), (Effects::DIMMED, Modifier::DIM), (Effects::UNDERLINE, Modifier::UNDERLINED)];
    let held = effects.into_iter().filter(|(effect, _)| style.get_effects().contains(*effect));
    let with_effects = Style::new().add_modifier(held.map(|(_, modifier)| modifier).collect());
    match style.get_fg_color() {
        Some(anstyle::Color::Ansi(color)) => with_effects.fg(Color::Indexed(color as u8)),
        _ => with_effects,
    }
}
